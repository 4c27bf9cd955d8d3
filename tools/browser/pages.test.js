import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { openSite, pages, ROOT } from "./site.js";

const site = await openSite();
after(site.close);

const PHONE = { viewport: { width: 375, height: 700 } };
const source = (file) => readFileSync(join(ROOT, file), "utf8").replace(/^ *\/\/ ANCHOR.*\n/gm, "");
const overflow = (page) =>
  page.evaluate(() => {
    for (const fold of document.querySelectorAll("details")) fold.open = true;
    const boxes = [document.documentElement, document.querySelector(".content")];
    return Math.max(...boxes.map((box) => box.scrollWidth - box.clientWidth));
  });

// A new tab for each page would take three times as long.
const tab = await site.visit("index.html", PHONE);
const top = tab.page.url();
for (const path of pages()) {
  test(`${path} fits 375 px, logs no error, stays offline and has no Run button`, async () => {
    await tab.page.goto(new URL(path, top).href);
    assert.equal(await overflow(tab.page), 0);
    assert.equal(await tab.page.locator(".play-button").count(), 0);
    assert.deepEqual(tab.problems.splice(0), []);
  });
}

test("those checks notice a wide element, an error and a request for another site", async () => {
  const { page, problems } = await site.visit("index.html", PHONE);
  await page.evaluate(async () => {
    document.querySelector("main").insertAdjacentHTML("beforeend", '<p style="width:900px">wide</p>');
    console.error("logged");
    await fetch("http://localhost/").catch(() => {});
  });
  assert.ok((await overflow(page)) > 0);
  assert.ok(problems.includes("logged") && problems.includes("requested http://localhost/"));
});

test("a subpage names its chapter, above its heading and in its tab", async () => {
  const { page } = await site.visit("tcp/reading.html", PHONE);
  assert.match(await page.title(), /^Reading - 7\. TCP - /);
  await page.locator("main > :first-child").getByRole("link", { name: "7. TCP" }).click();
  await page.waitForURL(/tcp\/index\.html$/);
  assert.equal(await page.locator("main > h1:first-child").count(), 1);
});

test("the button on an excerpt copies the whole program", async () => {
  const { page } = await site.visit("loop/index.html", { permissions: ["clipboard-read", "clipboard-write"] });
  const excerpt = page.locator('figure[data-program="loop_countdown"]').first();
  await excerpt.getByRole("button", { name: "Copy program" }).click();
  await excerpt.getByText("Copied").waitFor();

  const program = source("listings/loop/src/bin/loop_countdown.rs");
  assert.notEqual(await excerpt.locator("pre > code").first().textContent(), program);
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), program);
});

test("every fold holds its program's file, character for character, then any helpers that it uses", async () => {
  const { page } = await site.visit("print.html");
  const folds = await page.locator(".listing > details").evaluateAll((all) =>
    all.map((fold) => [fold.parentElement.querySelector(".file").textContent, fold.querySelector("code").textContent]),
  );
  assert.ok(folds.length > 100);
  for (const [file, shown] of folds) {
    const [lesson, helpers] = `${shown}\n`.split(/\n\/\/\/ The helpers that this program uses.*\n/);
    assert.equal(lesson, source(file), file);
    assert.equal(helpers !== undefined, /\bsupport::/.test(lesson), file);
  }
  await page.close();
});

for (const javaScriptEnabled of [true, false]) {
  test(`a fold opens ${javaScriptEnabled ? "highlighted" : "without JavaScript"}`, async () => {
    const { page } = await site.visit("loop/index.html", { javaScriptEnabled });
    const fold = page.locator('details[data-whole="loop_countdown"]');
    const program = fold.locator("pre, script");
    assert.equal(await program.isVisible(), false);
    await fold.locator("summary").click();
    assert.ok((await program.boundingBox()).height > 500);
    if (javaScriptEnabled) await program.locator(".hljs-keyword").first().waitFor();
  });
}

test("search finds a page from an error's name", async () => {
  const { page } = await site.visit("index.html");
  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").pressSequentially("UV_EBUSY");
  await page.locator('#mdbook-searchresults a[href*="loop/closing.html"]').first().waitFor();
});
