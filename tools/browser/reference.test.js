// The API index leads to where each function is taught, and the page of errors spells each one out.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { openSite } from "./site.js";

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

test("an error has both of its names and both of its messages", async () => {
  const { page } = await site.visit("reference/errors.html#ebusy");
  assert.equal(await page.locator(":target").textContent(), "EBUSY: resource busy or locked");
  assert.match(await page.locator(":target + p").textContent(), /UV_EBUSY.*-16.*Device or resource busy \(os error 16\)/);
  assert.match(await page.locator(":target + p + p").textContent(), /uv_loop_close/);
});
