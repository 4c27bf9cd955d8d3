// The API index leads to where each function is taught, and the page of errors spells each one out.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { openSite, ROOT } from "./site.js";

/** A name, and the heading that a click on it must reach. */
const LESSONS = [
  ["uv_close", "A first timer"],
  ["uv_run", "A first timer"],
  ["uv_spawn", "Run a child and capture all its output"],
  ["uv_write", "Writing"],
  ["uv_write_t", "Writing"],
  ["uv_handle_t", "Any handle is a uv_handle_t"],
];

const site = await openSite();
after(() => site.close());

test("an entry's first link opens its lesson", async () => {
  const { page } = await site.visit("reference/api.html");
  for (const [name, heading] of LESSONS) {
    const entry = page.locator("main li", { has: page.getByText(name, { exact: true }) });
    await entry.locator("a").first().click();
    assert.equal(await page.locator(":target").textContent(), heading, name);
    await page.goBack();
  }
});

test("every entry has its words, and every function leads to a section that declares and names it", async () => {
  const { page } = await site.visit("reference/api.html");
  const types = readFileSync(join(ROOT, "src/reference/api.toml"), "utf8").match(/^\w+(?= = \{)/gm);
  const { count, faults } = await page.evaluate(async (types) => {
    const entries = document.querySelectorAll("main li");
    const pages = new Map();
    const faults = [];
    for (const entry of entries) {
      const link = entry.querySelector("a");
      const name = link.textContent;
      if (!/\w+ \w+/.test(link.nextSibling?.textContent ?? "")) faults.push(`${name} has no words`);
      if (!pages.has(link.pathname)) {
        const html = await (await fetch(link.pathname)).text();
        pages.set(link.pathname, new DOMParser().parseFromString(html, "text/html"));
      }
      const heading = pages.get(link.pathname).getElementById(link.hash.slice(1));
      if (!heading) faults.push(`${name} leads nowhere`);
      if (!heading || types.includes(name)) continue;

      const section = [];
      for (let next = heading.nextElementSibling; next && !/^H\d$/.test(next.tagName); next = next.nextElementSibling) {
        section.push(next);
      }
      const declares = section.some((part) => part.querySelector(`.teaches[data-names~="${name}"]`));
      const code = section.flatMap((part) => [...part.querySelectorAll("code")]);
      const names = code.some((span) => span.textContent.split(/\W/).includes(name));
      if (!declares || !names) faults.push(`${name} is not taught at ${link.pathname}${link.hash}`);
    }
    return { count: entries.length, faults };
  }, types);
  assert.ok(count > 150, `${count} entries`);
  assert.deepEqual(faults, []);
});

test("an error has both of its names and both of its messages", async () => {
  const { page } = await site.visit("reference/errors.html#ebusy");
  assert.equal(await page.locator(":target").textContent(), "EBUSY: resource busy or locked");
  assert.match(await page.locator(":target + p").textContent(), /UV_EBUSY.*-16.*Device or resource busy \(os error 16\)/);
  assert.match(await page.locator(":target + p + p").textContent(), /uv_loop_close/);
});
