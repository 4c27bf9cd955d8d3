// Chromium reads the built book through the book's own `http_file_server`.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { test } from "node:test";
import { launch, pages, ROOT } from "./site.js";

/** @returns {string} The path of the server's executable, freshly built. */
function build() {
  // As `cargo xtask test` builds it. Naming its package would build libuv again, with other features.
  const command = ["test", "--no-run", "--quiet", "--test", "server", "--message-format=json"];
  const messages = execFileSync("cargo", command, { cwd: ROOT, encoding: "utf8", maxBuffer: Infinity });
  const lines = messages.trim().split("\n");
  return lines.map((line) => JSON.parse(line)).find((message) => message.executable?.endsWith("/http_file_server")).executable;
}

const executable = build();

test("Chromium reads the book through http_file_server", { timeout: 300_000 }, async (t) => {
  const server = spawn(executable, ["book"], { cwd: ROOT, stdio: ["ignore", "pipe", "inherit"] });
  t.after(() => server.kill("SIGKILL"));
  const [line] = await once(createInterface(server.stdout), "line");
  const origin = line.replace("listening on ", "http://");
  const browser = await launch();
  t.after(() => browser.close());

  const page = await browser.newPage();
  const problems = [];
  page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
  page.on("pageerror", (error) => problems.push(error.message));
  await page.route(
    (url) => url.origin !== origin,
    (route) => {
      problems.push(`requested ${route.request().url()}`);
      return route.abort();
    },
  );

  await t.test("the front page loads, and every page arrives whole when all are asked for at once", async () => {
    await page.goto(origin);
    const paths = pages();
    const texts = await page.evaluate((all) => Promise.all(all.map(async (path) => (await fetch(path)).text())), paths);
    for (const [index, path] of paths.entries()) {
      assert.ok(texts[index] === readFileSync(join(ROOT, "book", path), "utf8"), path);
    }
    assert.deepEqual(problems, []);
  });

  await t.test("a folder redirects, and its styles, fonts and search work", async () => {
    await page.goto(`${origin}/http?search=file%20server`);
    assert.equal(new URL(page.url()).pathname, "/http/");
    await page.locator("[id$=searchresults] a", { hasText: "A file server" }).first().waitFor();
    const fonts = await page.evaluate(async () => [...(await document.fonts.ready)].map((font) => font.status));
    assert.ok(fonts.includes("loaded") && !fonts.includes("error"), String(fonts));
    assert.deepEqual(problems, []);
  });

  await t.test("the server stops cleanly while the browser is connected", async () => {
    server.kill("SIGINT");
    assert.deepEqual(await once(server, "exit"), [0, null]);
  });
});
