import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { openSite, ROOT } from "./site.js";

const folder = mkdtempSync(join(tmpdir(), "the book "));
const archive = execFileSync("cargo", ["xtask", "dist"], { cwd: ROOT, encoding: "utf8" }).trim();
execFileSync("tar", ["-xzf", archive], { cwd: folder });
const site = await openSite(folder);
after(async () => {
  await site.close();
  rmSync(folder, { recursive: true });
});

const PAGE = "libuv-from-rust/watchers/index.html";
for (const [place, address] of [
  ["a sub-path of a static host", PAGE],
  ["file://", pathToFileURL(join(folder, PAGE)).href],
]) {
  test(`the archive's stepper and search work from ${place}`, async () => {
    const { page, problems } = await site.visit(address);
    await page.getByRole("button", { name: "Next callback" }).click();
    assert.match(await page.locator(".stepper-output").textContent(), /^timers/);

    await page.locator("#mdbook-search-toggle").click();
    await page.locator("#mdbook-searchbar").pressSequentially("debounce");
    await page.locator('#mdbook-searchresults a[href*="timers/restarting.html"]').first().click();
    await page.waitForURL(/libuv-from-rust\/timers\/restarting\.html/);
    assert.deepEqual(problems, []);
  });

  test(`the archive's rustdoc and its search work from ${place}`, async () => {
    const { page, problems } = await site.visit(address.replace("watchers/index", "reference/libraries"));
    await page.getByRole("link", { name: "Open the manual of await-uv" }).click();
    await page.waitForURL(/rustdoc\/await_uv\/index\.html/);
    await page.goto(`${page.url()}?search=start_repeating&filter-crate=safe_uv`);
    await page.locator('.search-results a[href*="struct.Timer.html"]').first().click();
    await page.waitForURL(/safe_uv\/struct\.Timer\.html/);
    assert.deepEqual(problems, []);
  });
}
