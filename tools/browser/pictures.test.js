import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSite } from "./site.js";

const site = await openSite();
after(site.close);

const PHONE = { viewport: { width: 375, height: 700 } };

test("every drawing has a text alternative, and its labels are whole, apart and legible at 375 px", async () => {
  const { page } = await site.visit("print.html", PHONE);
  await page.evaluate(() => document.fonts.ready);
  const drawings = await page.locator(".drawing > svg").evaluateAll((all) =>
    all.map((svg) => {
      const frame = svg.getBoundingClientRect();
      // A label whose letters are placed one by one may have others between them.
      const texts = [...svg.querySelectorAll('text:not([x*=" "])')];
      const labels = texts.map((text) => [text.textContent, text.getBoundingClientRect()]);
      const covers = (a, b) => a !== b && a.left < b.right - 1 && b.left < a.right - 1 && Math.abs(a.y - b.y) < a.height / 2;
      const faults = labels.filter(
        ([, box]) => box.left < frame.left - 1 || box.right > frame.right + 1 || labels.some(([, other]) => covers(box, other)),
      );
      const scale = frame.width / svg.viewBox.baseVal.width;
      const tiny = texts.filter((text) => parseFloat(getComputedStyle(text).fontSize) * scale < 9.5);
      return { alternative: svg.ariaLabel, faults: [...faults.map(([words]) => words), ...tiny.map((text) => text.textContent)] };
    }),
  );
  assert.ok(drawings.length > 30);
  assert.deepEqual(drawings.filter(({ alternative, faults }) => !alternative || faults.length), []);
  await page.close();
});

test("the chart draws and names every figure of its table, on one scale", async () => {
  const { page } = await site.visit("performance/index.html");
  const chart = page.getByRole("img", { name: /^A bar chart/ }).first();
  const rows = await page
    .locator(".drawing + details table")
    .first()
    .evaluate((table) => [...table.tBodies[0].rows].map((row) => [...row.cells].map((cell) => cell.textContent)));
  const cells = rows[0].slice(1).flatMap((_, column) => rows.map((row) => [row[0], row[column + 1]]));
  const widths = await chart.locator("rect").evaluateAll((bars) => bars.map((bar) => bar.width.baseVal.value));
  const alternative = await chart.getAttribute("aria-label");
  const values = cells.map(([, cell]) => parseFloat(cell));
  const scale = Math.max(...widths) / Math.max(...values);

  assert.equal(widths.length, cells.length);
  for (const [index, [name, cell]] of cells.entries()) {
    assert.ok(alternative.includes(`${name}, ${cell}.`), name);
    assert.ok(Math.abs(widths[index] - values[index] * scale) <= 1, name);
  }
});
