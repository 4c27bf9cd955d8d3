// The built site on a loopback server, and a headless Chromium to read it with.
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { chromium } from "playwright-core";
import sirv from "sirv";
import which from "which";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const BOOK = process.env.BOOK ?? join(ROOT, "book");

/** @returns {string[]} The address of each page, relative to the site. */
export function pages() {
  const isPage = (/** @type {string} */ file) =>
    file.endsWith(".html") && !file.startsWith("rustdoc") && readFileSync(join(BOOK, file), "utf8").includes("<main>");
  return readdirSync(BOOK, { recursive: true }).filter(isPage).sort();
}

/** @returns {Promise<import("playwright-core").Browser>} */
export function launch() {
  // The first has no windows, and takes less than half the time.
  const executablePath = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]
    .map((name) => which.sync(name, { nothrow: true }))
    .find(Boolean);
  if (!executablePath) throw new Error("Chromium is not on PATH; `cargo xtask test` installs it");
  const offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic", offline] });
}

/**
 * @typedef {object} Visit
 * @property {import("playwright-core").Page} page
 * @property {string[]} problems Console errors, exceptions, and requests that leave the site.
 */

/**
 * @param {string} folder What to serve.
 * @returns {Promise<{
 *   visit: (path: string, options?: import("playwright-core").BrowserContextOptions) => Promise<Visit>,
 *   close: () => Promise<void>,
 * }>}
 */
export async function openSite(folder = BOOK) {
  const browser = await launch();
  const server = createServer(sirv(folder, { maxAge: 3600 })).listen(0, "127.0.0.1");
  await once(server, "listening");
  const origin = `http://127.0.0.1:${server.address().port}/`;

  return {
    async visit(path, options = {}) {
      const page = await browser.newPage(options);
      const problems = [];
      page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
      page.on("pageerror", (error) => problems.push(error.message));
      // print.html would start printing, which is slow and silences its event listeners meanwhile.
      await page.addInitScript(() => (window.print = () => {}));
      page.on("request", (request) => {
        const url = request.url();
        if (![origin, "file:", "data:"].some((start) => url.startsWith(start))) problems.push(`requested ${url}`);
      });
      await page.goto(new URL(path, origin).href);
      return { page, problems };
    },
    async close() {
      await browser.close();
      server.close();
    },
  };
}
