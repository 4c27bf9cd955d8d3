import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { openSite, ROOT } from "./site.js";

const site = await openSite();
after(site.close);

async function phasesStepper(options) {
  const { page, problems } = await site.visit("watchers/index.html", options);
  const stepper = page.locator(".stepper");
  return {
    page,
    problems,
    stepper,
    press: (name) => stepper.getByRole("button", { name, exact: true }).click(),
    lit: () => stepper.locator("[data-phase]:has(.lit)").allTextContents(),
    output: async () => (await stepper.getByRole("region", { name: "Output so far" }).textContent()).split("\n").slice(0, -1),
  };
}

test("each step lights its phase and adds its output, and Back takes it away", async () => {
  const { stepper, press, lit, output, problems } = await phasesStepper();
  const pressUntil = async (name, isThere) => {
    for (let i = 0; i < 10 && !(await isThere()); i++) await press(name);
  };
  assert.deepEqual([await lit(), await output()], [[], []]);
  await press("Step");
  const phases = ["pending", "idle", "prepare", "poll", "check", "closing", "timers"];
  for (const phase of phases) {
    await pressUntil("Step", async () => (await output()).at(-1) === phase);
    assert.deepEqual([await lit(), (await output()).at(-1)], [[phase], phase]);
  }
  assert.match(await stepper.getByRole("status").textContent(), /Iteration 1: timers.*Poll timeout: 0 ms/s);

  const idle = stepper.getByRole("listitem").filter({ hasText: "idle 1" });
  assert.match(await idle.textContent(), /closed$/);
  await pressUntil("Back", async () => (await lit())[0] === "check");
  assert.match(await idle.textContent(), /inactive, referenced, closing$/);
  assert.deepEqual((await output()).slice(1), phases.slice(0, 5));
  assert.deepEqual(problems, []);
});

test("keys step, jump to the next callback and do not turn the page", async () => {
  const { page, stepper, lit } = await phasesStepper();
  await stepper.getByRole("button", { name: "Step", exact: true }).focus();
  for (let i = 0; i < 4; i++) await page.keyboard.press("ArrowRight");
  assert.deepEqual(await lit(), ["prepare"]);
  await page.keyboard.press("n");
  assert.match(await stepper.getByRole("status").textContent(), /^Iteration 1: poll.* runs, because/);
  await page.keyboard.press("ArrowLeft");
  assert.doesNotMatch(await stepper.getByRole("status").textContent(), /runs, because/);
  await page.keyboard.press("End");
  assert.match(await stepper.getByRole("status").textContent(), /exited with status 0/);
  assert.match(page.url(), /watchers\/index\.html$/);
});

test("each callback is named, explained and marked in the source, even a silent one", async () => {
  const { page, problems } = await site.visit("trace/index.html");
  const stepper = page.locator(".stepper");
  const status = stepper.getByRole("status");
  const marked = async (kind) => (await stepper.locator(`.stepper-code .${kind}`).allTextContents()).map((line) => line.trim());
  assert.deepEqual(await marked("made"), ["let saver = Timer::new(&event_loop)?;", "let heartbeat = Timer::new(&event_loop)?;"]);

  await stepper.getByRole("button", { name: "Next callback" }).click();
  assert.match(await status.textContent(), /closure in main \(trace_wrong_slow\.rs:\d+\) runs, because timer 1, made at .* is due/);
  assert.deepEqual(await marked("running"), ["saver.start(Duration::ZERO, |_, _| {", "save();", "})?;"]);
  assert.deepEqual(await marked("printed"), []);

  await page.keyboard.press("n");
  assert.deepEqual(await marked("printed"), ['println!("heartbeat");']);
  await stepper.getByRole("link", { name: "Cause and fix" }).click();
  assert.match(await page.locator(":target").textContent(), /blocks the loop/);
  assert.deepEqual(problems, []);
});

test("the source is beside the ring, or above it on a phone, and scrolls to what runs", async () => {
  for (const width of [1280, 375]) {
    const { page, stepper, press } = await phasesStepper({ viewport: { width, height: 800 } });
    for (let i = 0; i < 5; i++) await press("Next callback");
    const [code, ring, line] = await Promise.all(
      [".stepper-code", "svg", ".printed"].map((part) => stepper.locator(part).boundingBox()),
    );
    assert.ok(width === 375 ? code.y + code.height <= ring.y : code.x + code.width <= ring.x);
    assert.ok(code.y <= line.y && line.y + line.height <= code.y + code.height);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  }
});

test("on a phone, every step of every stepper has its output and its line in view, numbered as in the program", async () => {
  const { page } = await site.visit("print.html", { viewport: { width: 375, height: 600 } });
  const { steps, faults } = await page.locator(".stepper").evaluateAll((steppers) => {
    // Each step lays the page out again.
    document.querySelector("main").replaceChildren(...steppers);
    const faults = [];
    let steps = 0;
    for (const stepper of steppers) {
      const part = (name) => stepper.querySelector(`.stepper-${name}`);
      const box = (node) => node.getBoundingClientRect();
      const [code, slider] = [part("code"), stepper.querySelector("input")];
      if (code.textContent.includes("ANCHOR")) faults.push(`${part("file").textContent} counts its anchors`);
      for (let step = 0; step <= slider.max; step++, steps++) {
        code.scrollLeft = 50;
        slider.value = step;
        slider.dispatchEvent(new Event("input"));
        const fault = (what) => faults.push(`${part("file").textContent}, step ${step}: ${what}`);
        // mdBook's title bar takes 50 px.
        if (box(part("output")).bottom - box(part("controls")).top > innerHeight - 50) fault("the output is off the screen");
        const place = stepper.querySelector(".fresh:last-child")?.dataset.place;
        if (!place) continue;
        const line = code.querySelector(`.printed[data-line="${place.split(":")[1]}"]`);
        if (!/print|write/.test(line.textContent)) fault(`${place} prints nothing`);
        if (box(line).top < box(code).top || box(line).bottom > box(code).bottom || code.scrollLeft) fault(`${place} is out of view`);
      }
    }
    return { steps, faults };
  });
  assert.ok(steps > 100);
  assert.deepEqual(faults, []);
  await page.close();
});

test("Play goes on by itself, and Pause stops it", async () => {
  const { page, stepper, press } = await phasesStepper();
  const position = async () => Number(await stepper.getByRole("slider").inputValue());
  await page.clock.install();
  await page.clock.pauseAt(Date.now() + 60_000);
  await press("Play");
  await page.clock.runFor(3000);
  await press("Pause");
  assert.equal(await position(), 3);
  await page.clock.runFor(3000);
  assert.equal(await position(), 3);
});

test("it is a table without JavaScript and in print", async () => {
  const plain = await phasesStepper({ javaScriptEnabled: false });
  assert.ok(await plain.stepper.getByRole("row", { name: /1 poll timeout 0 ms/ }).isVisible());
  assert.ok(await plain.stepper.getByRole("row", { name: /1 idle \w+ \(loop_phases\.rs:\d+\) for idle 1/ }).isVisible());

  const { page, stepper } = await phasesStepper();
  const shown = async () => [await stepper.locator("table").isVisible(), await stepper.getByRole("slider").isVisible()];
  assert.deepEqual(await shown(), [false, true]);
  await page.emulateMedia({ media: "print" });
  assert.deepEqual(await shown(), [true, false]);
});

test("it follows the theme and respects reduced motion", async () => {
  const style = async (options) => {
    const { stepper } = await phasesStepper(options);
    return stepper.locator(".box").first().evaluate((box) => {
      const { fill, transitionDuration } = getComputedStyle(box);
      return { fill, transitionDuration };
    });
  };
  const usual = await style({ colorScheme: "light" });
  const other = await style({ colorScheme: "dark", reducedMotion: "reduce" });
  assert.notEqual(usual.fill, other.fill);
  assert.deepEqual([usual.transitionDuration, other.transitionDuration], ["0.15s", "0s"]);
});

test("the script is under 20 KB", () => {
  const size = (file) => statSync(join(ROOT, "theme", file)).size;
  assert.ok(size("stepper.js") + size("stepper-source.js") < 20_000);
});

test("a stand-alone page shows a program's markup as text", async (t) => {
  const folder = mkdtempSync(join(tmpdir(), "trace-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const markup = `"></script></table><img src=x onerror=alert(1)> &amp;`;
  const [source, html] = [join(folder, "<img src=x>.rs"), join(folder, "trace.html")];
  const printing = `println!("{}", std::env::args().nth(1).unwrap()); // ${markup}`;
  writeFileSync(
    source,
    `use libuv_sys2::*;
    fn main() { unsafe {
      ${printing}
      uv_timer_init(uv_default_loop(), Box::into_raw(Box::new(std::mem::zeroed())));
      uv_loop_close(uv_default_loop());
    } }`,
  );
  execFileSync("cargo", ["xtask", "trace", source, "--html", html, "--", markup], { cwd: ROOT });

  for (const javaScriptEnabled of [true, false]) {
    const { page, problems } = await site.visit(pathToFileURL(html).href, { javaScriptEnabled });
    const shown = page.locator(javaScriptEnabled ? ".stepper-output" : "td samp");
    assert.equal((await shown.innerText()).trim(), markup);
    assert.match(await page.getByRole("list", { name: "Findings" }).innerText(), /timer 1 \(made at <img src=x>\.rs:4\)/);
    if (javaScriptEnabled) assert.equal((await page.locator(".printed").innerText()).trim(), printing);
    assert.equal(await page.locator("img").count(), 0);
    assert.deepEqual(problems, []);
  }
});
