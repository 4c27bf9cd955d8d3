import assert from "node:assert/strict";
import { after, test } from "node:test";
import axe from "axe-core";
import { COLOUR_RULES, faintLabels, faintText, prepare, violations } from "./audit.js";
import { openSite } from "./site.js";

const site = await openSite();
after(site.close);

const THEMES = ["light", "rust", "coal", "navy", "ayu"];
const PHONE = { viewport: { width: 375, height: 700 } };
const focused = (locator) => locator.evaluate((node) => node === document.activeElement);

async function choose(page, theme) {
  await page.locator(`#mdbook-theme-${theme}`).dispatchEvent("click");
  await page.waitForFunction(
    (theme) =>
      document.documentElement.classList.contains(theme) &&
      [...document.querySelectorAll("link[rel=stylesheet]")].every((link) => link.disabled || link.sheet),
    theme,
  );
}

/** Audits the page in full, and then its colours in each theme. */
async function audit(page) {
  await prepare(page);
  const found = await violations(page);
  for (const theme of THEMES) {
    await choose(page, theme);
    const faults = [...(await violations(page, COLOUR_RULES)), ...(await faintLabels(page))];
    found.push(...faults.map((fault) => `${theme}: ${fault}`));
  }
  await page.close();
  return found;
}

// The print page holds every other, so each kind of block and every drawing is among these.
for (const [path, options] of [
  ["print.html"],
  ["index.html"],
  ["404.html"],
  ["reference/api.html"],
  ["loop/index.html", PHONE],
  ["performance/index.html", PHONE],
]) {
  test(`${path} meets WCAG AA in every theme${options ? ", at 375 px" : ""}`, async () => {
    const { page } = await site.visit(path, options);
    assert.ok(await page.locator("main h1").count());
    assert.deepEqual(await audit(page), []);
  });
}

test("so do search results, and the matches marked on a page", async () => {
  const { page } = await site.visit("loop/index.html?highlight=timer");
  await page.locator("main mark").first().waitFor();
  await page.keyboard.press("s");
  await page.locator("#mdbook-searchbar").pressSequentially("timer");
  await page.locator("#mdbook-searchresults a").first().waitFor();
  assert.deepEqual(await audit(page), []);
});

test("the title bar and a match inside code stand out in every theme, and each theme prints on white", async () => {
  const { page } = await site.visit("loop/index.html?highlight=unsafe%20callback%20tick%20int");
  await page.locator("code.hljs mark").first().waitFor();
  await page.evaluate(axe.source);
  await page.addStyleTag({ content: "* { transition: none !important }" });
  for (const theme of THEMES) {
    await choose(page, theme);
    assert.deepEqual(await faintText(page, ".menu-title, mark, mark *"), [], theme);
    await page.emulateMedia({ media: "print" });
    assert.deepEqual(await page.evaluate(() => getComputedStyle(document.documentElement).backgroundColor), "rgb(255, 255, 255)");
    const faults = [...(await faintText(page, "main :not(svg *, mark, mark *)", "white")), ...(await faintLabels(page))];
    assert.deepEqual(faults, [], `${theme}, printed`);
    await page.emulateMedia({ media: "screen" });
  }
  await page.close();
});

test("the keyboard reaches the copy button of a plain block", async () => {
  const { page } = await site.visit("exercises/count.html", { permissions: ["clipboard-read", "clipboard-write"] });
  await page.locator("main summary").first().focus();
  await page.keyboard.press("Shift+Tab");
  await page.waitForFunction(() => getComputedStyle(document.querySelector("pre > .buttons")).opacity === "1");
  await page.keyboard.press("Enter");
  assert.equal((await page.evaluate(() => navigator.clipboard.readText())).trim(), "cargo xtask exercise count");
  await page.close();
});

test("a stepper meets WCAG AA in the middle of a run", async () => {
  const { page } = await site.visit("watchers/index.html");
  const next = page.getByRole("button", { name: "Next callback" }).first();
  for (let press = 0; press < 3; press++) await next.click();
  await page.locator(".stepper-output .fresh, .stepper-handles .changed").first().waitFor();
  assert.deepEqual(await audit(page), []);
});

for (const colorScheme of ["light", "dark"]) {
  test(`so do the pages and the sidebar without JavaScript, on a ${colorScheme} system`, async () => {
    const { page } = await site.visit("toc.html", { colorScheme });
    // axe needs JavaScript itself, so only the page's own scripts are refused.
    await page.route("**/*.html", async (route) =>
      route.fulfill({
        response: await route.fetch(),
        headers: { "content-type": "text/html", "content-security-policy": "script-src 'none'" },
      }),
    );
    for (const path of ["toc.html", "print.html"]) {
      await page.goto(new URL(path, page.url()).href);
      assert.equal(await page.locator("html.js").count(), 0);
      await prepare(page);
      assert.deepEqual([...(await violations(page, COLOUR_RULES)), ...(await faintLabels(page))], []);
    }
    await page.close();
  });
}

test("the audit notices faint text, a faint label and a picture with no name", async () => {
  const { page } = await site.visit("404.html");
  await page.locator("main").evaluate((main) => {
    main.innerHTML = `<p style="color: #bbb">faint</p>
      <figure><svg role="img"><text y="20" style="fill: #bbb">label</text></svg></figure>`;
  });
  const found = (await audit(page)).join("\n");
  for (const fault of [/^light: color-contrast/m, /^light: label/m, /^svg-img-alt/m]) assert.match(found, fault);
  assert.doesNotMatch(found, /^coal/m);
});

test("every link in the text is underlined", async () => {
  const { page } = await site.visit("index.html", { colorScheme: "dark" });
  const lines = await page
    .locator("main a[href]:not(.header)")
    .evaluateAll((links) => links.map((link) => getComputedStyle(link).textDecorationLine));
  assert.deepEqual([...new Set(lines)], ["underline"]);
});

for (const [path, javaScriptEnabled] of [["loop/index.html", true], ["loop/index.html", false], ["404.html", true]]) {
  test(`the first Tab on ${path} offers to skip to the text, JavaScript ${javaScriptEnabled ? "on" : "off"}`, async () => {
    const { page } = await site.visit(path, { javaScriptEnabled });
    await page.keyboard.press("Tab");
    const link = page.locator(".skip-link:focus");
    assert.equal(await link.count(), 1);
    const onTop = await link.evaluate((node) => {
      const { x, y } = node.getBoundingClientRect();
      return document.elementFromPoint(x + 9, y + 9) === node;
    });
    assert.ok(onTop);
    await page.keyboard.press("Enter");
    await page.keyboard.press("Tab");
    assert.equal(await page.locator("main :focus").count(), 1);
    assert.ok(page.url().includes(path));
  });
}

for (const [what, path, selector] of [
  ["an excerpt", "loop/index.html", ".listing > pre > code"],
  ["a folded program", "loop/index.html", ".listing > details code"],
  ["libuv's C", "mini/index.html", ".c-source code"],
  ["output", "safe/index.html", ".output pre"],
  ["a table", "tty/index.html", ".table-wrapper"],
]) {
  test(`the keyboard scrolls ${what} that has become too wide, and does not turn the page`, async () => {
    const { page } = await site.visit(path);
    await page.setViewportSize({ width: 320, height: 700 });
    await page.locator(".listing > details").first().evaluate((fold) => (fold.open = true));
    const box = page.locator(`${selector}[tabindex="0"]`).first();
    await box.focus();
    await page.keyboard.press("Shift+Tab");
    await page.keyboard.press("Tab");
    assert.ok(await focused(box));
    await page.keyboard.press("ArrowRight");
    await page.waitForFunction(() => document.activeElement.scrollLeft > 0);
    assert.ok(page.url().endsWith(path));
    await page.close();
  });
}

test("without JavaScript, a long line scrolls and is not cut off", async () => {
  const { page } = await site.visit("loop/index.html", { ...PHONE, javaScriptEnabled: false });
  const clipped = await page
    .locator(".listing, .c-source")
    .evaluateAll((figures) => figures.map((figure) => figure.scrollWidth - figure.clientWidth));
  assert.deepEqual([...new Set(clipped)], [0]);
});

test("the keyboard opens the sidebar, and a chapter in it", async () => {
  const { page } = await site.visit("index.html", PHONE);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Tab");
  assert.ok(await focused(page.getByRole("button", { name: "Toggle Table of Contents" })));
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: /^Inside 1\./, expanded: false }).press("Space");
  await page.getByRole("button", { name: /^Inside 1\./, expanded: true }).waitFor();
  await page.locator('#mdbook-sidebar a[href$="loop/running.html"]').waitFor();
});
