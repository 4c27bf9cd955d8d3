// A reader who has only the site downloads its source, and pastes its programs into new projects.
import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { openSite, ROOT } from "./site.js";

const site = await openSite();
const scratch = mkdtempSync(join(tmpdir(), "take away "));
after(async () => {
  await site.close();
  rmSync(scratch, { recursive: true });
});

const SOURCE = /the book.s source/;
const CLIPBOARD = { permissions: ["clipboard-read", "clipboard-write"] };
const metadata = execFileSync("cargo", ["metadata", "--no-deps", "--format-version=1"], { cwd: ROOT });
const TARGET = JSON.parse(metadata).target_directory;
const BUILDING = {
  CARGO_TARGET_DIR: join(TARGET, "tmp", "takeaway"),
  CARGO_INCREMENTAL: "0",
  // From 1.91, cargo reuses the dependencies that the checkout has built.
  CARGO_BUILD_BUILD_DIR: TARGET,
  // It does nothing, except keep the download's own crates apart from the checkout's.
  RUSTC_WORKSPACE_WRAPPER: "/usr/bin/env",
};

/**
 * @param {string} cwd
 * @param {string} words
 * @param {number} status The exit status to expect.
 * @returns {string} Standard output or, after a failure, standard error.
 */
function cargo(cwd, words, status = 0) {
  const env = { ...process.env, ...BUILDING };
  const result = spawnSync("cargo", words.split(" "), { cwd, env, encoding: "utf8" });
  assert.equal(result.status, status, `cargo ${words}\n${result.error ?? result.stdout + result.stderr}`);
  return status === 0 ? result.stdout : result.stderr;
}

/**
 * Follows the link to the book's source, and unpacks the download in `folder`.
 * @param {import("playwright-core").Locator} within
 * @param {string} folder
 */
async function unpackSource(within, folder) {
  const link = within.getByRole("link", { name: SOURCE }).first();
  const [download] = await Promise.all([within.page().waitForEvent("download"), link.click()]);
  // -DD dates the files today, or cargo would take them for those of the last run.
  execFileSync("unzip", ["-q", "-DD", await download.path(), "-d", folder]);
}

/**
 * @param {import("playwright-core").Locator} listing
 * @param {string} name The button.
 * @returns {Promise<string>}
 */
async function copied(listing, name) {
  const button = await listing.getByRole("button", { name }).elementHandle();
  await button.click();
  await listing.page().waitForFunction((pressed) => pressed.textContent === "Copied", button);
  return listing.page().evaluate(() => navigator.clipboard.readText());
}

/** @returns {string} What the book records as the output of `program`, which takes no input. */
function recorded(/** @type {string} */ chapter, /** @type {string} */ program) {
  const file = join(ROOT, "listings", chapter, "tests", "transcripts", `${program}.console`);
  return readFileSync(file, "utf8").split(`$ ${program}\n`)[1];
}

for (const path of ["index.html", "setup.html"]) {
  test(`${path} offers the whole project`, async () => {
    const folder = mkdtempSync(join(scratch, "download"));
    const { page } = await site.visit(path);
    await unpackSource(page.locator("main"), folder);
    for (const file of ["book.toml", "Cargo.lock", ".cargo/config.toml", "listings/safe-uv/LICENSE"]) {
      assert.ok(existsSync(join(folder, "libuv-from-rust-source", file)), file);
    }
  });
}

for (const [kind, path, chapter, program] of [
  ["raw", "parts/fundamentals.html", "setup", "setup_hello"],
  ["safe", "index.html", "safe", "safe_hello"],
  ["async", "await/index.html", "executor", "await_hello"],
]) {
  test(`a pasted ${kind} program runs with only what the page gives`, async () => {
    const { page } = await site.visit(path, CLIPBOARD);
    const listing = page.locator(`figure[data-program="${program}"]`).first();
    const folder = mkdtempSync(join(scratch, kind));
    const project = join(folder, `my-${kind}`);
    cargo(folder, `new my-${kind}`);
    writeFileSync(join(project, "src", "main.rs"), await copied(listing, "Copy program"));
    cargo(project, "check", 101);

    await listing.locator(".dependencies summary").click();
    appendFileSync(join(project, "Cargo.toml"), await copied(listing, "Copy lines"));
    if (kind === "raw") assert.equal(await listing.getByText(SOURCE).count(), 0);
    else await unpackSource(listing, folder);
    assert.equal(cargo(project, "run"), recorded(chapter, program));
    await page.close();
  });
}

test("the dependency lines need no JavaScript or mouse, fit a phone, and link from a sub-folder", async () => {
  const { page } = await site.visit("await/index.html", { viewport: { width: 375, height: 700 }, javaScriptEnabled: false });
  const listing = page.locator('figure[data-program="await_hello"]').first();
  const lines = listing.getByText("await-uv = {");
  assert.equal(await lines.isVisible(), false);
  await listing.locator(".dependencies summary").press("Enter");
  assert.ok(await lines.isVisible());
  assert.equal(await listing.evaluate((box) => box.scrollWidth - box.clientWidth), 0);
  const links = await listing.locator(".dependencies a").evaluateAll((all) => all.map((link) => link.href));
  assert.equal(links.length, 2);
  for (const link of links) assert.ok((await page.request.get(link)).ok(), link);
});

test("the commands that the pages give work in the unpacked source", async () => {
  const folder = mkdtempSync(join(scratch, "source"));
  const { page } = await site.visit("setup.html");
  await unpackSource(page.locator("main"), folder);
  const top = join(folder, "libuv-from-rust-source");

  assert.equal(cargo(top, "run --locked --bin safe_hello"), recorded("safe", "safe_hello"));
  assert.match(cargo(top, "test --test transcripts --package listing-timer timer_ticks"), /ok\. [1-9]\d* passed/);
  cargo(top, "xtask new await_hello ../mine");
  assert.equal(cargo(join(folder, "mine"), "run"), recorded("executor", "await_hello"));
  // A starter fails its first check.
  assert.match(cargo(top, "xtask exercise count", 1), /^FAILED +counts to 3/m);
  await page.goto(new URL("exercises/count.html", page.url()).href);
  const solution = page.locator("details", { hasText: "A solution" });
  writeFileSync(join(top, await solution.locator(".file").textContent()), await solution.locator("pre > code").textContent());
  assert.match(cargo(top, "xtask exercise count"), /Every check passes/);
});
