import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSite } from "./site.js";

const site = await openSite();
after(site.close);

const PAGE = "watchers/index.html";

/**
 * @param {import("playwright-core").Locator} figure
 * @returns {Promise<string[]>} The kind of watcher in each visible expansion, read from its first mark.
 */
const shown = (figure) =>
  figure
    .locator(".use:visible")
    .evaluateAll((uses) => uses.map((use) => /prepare|check|idle/.exec(use.querySelector("mark").textContent)[0]));

test("a click switches the expansion, without JavaScript and at 375 px", async () => {
  const { page } = await site.visit(PAGE, { javaScriptEnabled: false, viewport: { width: 375, height: 700 } });
  const figure = page.locator(".expansion").first();
  assert.deepEqual(await shown(figure), ["prepare"]);
  for (const kind of ["idle", "check", "prepare"]) {
    await figure.locator("label", { hasText: kind }).click();
    assert.deepEqual(await shown(figure), [kind]);
    const { x, width } = await figure.boundingBox();
    assert.ok(x >= 0 && x + width <= 375);
  }
});

test("the arrow keys switch it, and neither they nor Enter leave the page", async () => {
  const { page, problems } = await site.visit(PAGE);
  const address = page.url();
  const figure = page.locator(".expansion").first();
  await figure.getByRole("radio", { name: "prepare" }).focus();
  for (const [key, kind] of [
    ["ArrowRight", "check"],
    ["Enter", "check"],
    ["ArrowDown", "idle"],
    ["ArrowLeft", "check"],
  ]) {
    await page.keyboard.press(key);
    assert.deepEqual(await shown(figure), [kind]);
  }
  assert.equal(page.url(), address);
  assert.deepEqual(problems, []);
});

test("an arrow key turns the page after a click in the text, and not after one in a block", async () => {
  const { page } = await site.visit(PAGE);
  // mdBook listens here.
  await page.evaluate(() => document.addEventListener("keydown", () => (window.heard = true)));
  for (const block of [".expansion code", ".expansion figcaption", ".listing > pre", ".output pre", ".drawing svg"]) {
    await page.locator(block).first().click();
    await page.keyboard.press("ArrowRight");
    assert.ok(await page.evaluate(() => !window.heard && location.href.endsWith("index.html")), block);
  }
  await page.locator("main > p:not(:has(a, .teaches))").first().click();
  await page.keyboard.press("ArrowRight");
  await page.waitForURL(/idle\.html$/);
});

for (const path of [PAGE, "print.html"]) {
  test(`each switch on ${path} works alone, and all three expansions print`, async () => {
    const { page } = await site.visit(path);
    const [first, second, ...others] = await page.locator(".expansion").all();
    await first.getByRole("radio", { name: "idle" }).check();
    await second.getByRole("radio", { name: "check" }).check();
    assert.deepEqual(await shown(first), ["idle"]);
    assert.deepEqual(await shown(second), ["check"]);
    for (const other of others) assert.deepEqual(await shown(other), ["prepare"]);

    await page.emulateMedia({ media: "print" });
    assert.deepEqual(await shown(first), ["prepare", "check", "idle"]);
    assert.equal(await first.locator("form").isVisible(), false);
  });
}
