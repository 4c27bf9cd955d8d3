// The ways in which promises from native code are known to go wrong. Each scenario has a process
// of its own, and runs once on the main thread and once in a Worker. ADDON is tests/addon, built.
const assert = require("node:assert/strict");
const { AsyncLocalStorage } = require("node:async_hooks");
const { execFile } = require("node:child_process");
const { getEventListeners, once } = require("node:events");
const fs = require("node:fs");
const { setImmediate: turn } = require("node:timers/promises");
const { promisify } = require("node:util");
const { Worker, parentPort } = require("node:worker_threads");

/** Each call loads the add-on anew, with an environment of its own. */
function load() {
  const module = { exports: {} };
  process.dlopen(module, process.env.ADDON);
  return module.exports;
}

/** @type {(addon: any, work: string, signal?: AbortSignal) => Promise<string>} */
const run = (addon, work, signal) => new addon.Probe("head").run(work, Buffer.from("tail"), signal);

/** @param {() => boolean} isDone */
async function collectUntil(isDone) {
  do {
    await turn();
    globalThis.gc();
  } while (!isDone());
}

/** Starts a Worker on one of the `parts`. */
const start = (/** @type {string} */ part) => new Worker(__filename, { argv: [part] });

/** Says that a scenario has got to its end. */
const done = () => fs.writeSync(1, "done\n");

/** @param {any} addon */
function leaveFarewell(addon) {
  require("node:async_hooks").createHook({ destroy() {} }).enable();
  addon.keep(() => fs.writeSync(1, "JavaScript ran after the end\n"));
}

const parts = {
  async busy() {
    for (const addon of [load(), load()]) {
      for (const work of ["sleep", "job", "child", "spin", "wait"]) run(addon, work, new AbortController().signal);
      addon.repeat(2 ** 31, () => parentPort.postMessage("busy"));
    }
  },
  async stuck() {
    const addon = load();
    run(addon, "job");
    addon.repeat(2, () => {
      parentPort.postMessage("stuck");
      for (;;);
    });
  },
  async brief() {
    parentPort.postMessage(await run(load(), "job"));
  },
};

const scenarios = {
  async "continuations run at once, with no later event"() {
    const [addon, order] = [load(), []];
    const { port1, port2 } = new MessageChannel();
    await turn();
    // The task runs in the loop's idle phase, and the message arrives in the poll after it.
    const settled = addon.map().then(() => order.push("continuation"));
    const heard = new Promise((resolve) => port1.once("message", () => resolve(order.push("event"))));
    port2.postMessage("");
    await Promise.all([settled, heard]);
    assert.deepEqual(order, ["continuation", "event"]);
  },
  async "a pending task keeps Node running"() {
    const addon = load();
    for (const work of ["sleep", "job", "child"]) assert.equal(await run(addon, work), "headtail");
  },
  async "a task that has opted out does not"() {
    run(load(), "unref");
  },
  async "a terminated Worker drops its tasks, and the objects that they use"() {
    for (const part of ["busy", "stuck", "busy", "stuck"]) {
      const worker = start(part);
      await once(worker, "message");
      await worker.terminate();
    }
    assert.equal(load().alive(), 0);
  },
  async "an add-on that only Workers load stays loaded"() {
    const worker = start("brief");
    const [message] = await Promise.all([once(worker, "message"), once(worker, "exit")]);
    assert.deepEqual(message, ["headtail"]);
    if (process.platform === "linux") assert.match(fs.readFileSync("/proc/self/maps", "utf8"), /libprobes/);
  },
  async "two loads share a thread"() {
    assert.deepEqual(await Promise.all([run(load(), "sleep"), run(load(), "job")]), ["headtail", "headtail"]);
  },
  async "a panic rejects its own promise, and no other"() {
    const addon = load();
    const other = run(addon, "sleep");
    await assert.rejects(run(addon, "panic"), { code: "ERR_RUST_PANIC", message: /on purpose/ });
    assert.equal(await other, "headtail");
  },
  async "the collector frees nothing that a future uses"() {
    const addon = load();
    let result;
    run(addon, "sleep").then((text) => (result = text));
    globalThis.gc();
    await collectUntil(() => result && addon.alive() === 0);
    assert.equal(result, "headtail");
  },
  async "a rejection, an abort and a callback leak no reference"() {
    const [addon, watched] = [load(), []];
    const watch = (/** @type {object} */ it) => (watched.push(new WeakRef(it)), it);
    const once = async () => {
      await assert.rejects(watch(run(addon, "fail")), (error) => watch(error).code === "ENOENT");
      await assert.rejects(watch(run(addon, "wait", watch(AbortSignal.abort()))), (error) => !!watch(error));
      await addon.repeat(1, watch(() => {}));
    };
    for (let n = 0; n < 10; n++) await once();
    await collectUntil(() => watched.every((it) => !it.deref()));
  },
  async "an abort drops the future, and removes the listener"() {
    const [addon, controller] = [load(), new AbortController()];
    const spinning = run(addon, "spin", controller.signal);
    await run(addon, "sleep", controller.signal);
    assert.equal(getEventListeners(controller.signal, "abort").length, 1);
    controller.abort(42);
    await assert.rejects(spinning, (reason) => reason === 42);
    assert.equal(getEventListeners(controller.signal, "abort").length, 0);
    await collectUntil(() => addon.alive() === 0);
  },
  async "a callback and a continuation keep their AsyncLocalStorage store"() {
    const [addon, storage, seen] = [load(), new AsyncLocalStorage(), []];
    const watch = async (/** @type {string} */ name) => {
      const note = () => seen.push(name + storage.getStore());
      await addon.repeat(2, note).then(note);
    };
    await Promise.all(["a", "b"].map((name) => storage.run(name, watch, name)));
    assert.deepEqual(seen.sort(), ["aa", "aa", "aa", "bb", "bb", "bb"]);
  },
  async "what a callback throws is uncaught, and its task goes on"() {
    const [addon, seen] = [load(), []];
    const note = (/** @type {unknown} */ error) => seen.push(error);
    process.on("uncaughtException", note);
    await new AsyncLocalStorage().run(1, addon.repeat, 3, (/** @type {number} */ count) => {
      throw count;
    });
    process.off("uncaughtException", note);
    assert.deepEqual(seen, [0, 1, 2]);
    assert.throws(() => addon.repeat(1, {}), { code: "ERR_INVALID_ARG_TYPE" });
  },
  async "a pending exception goes to whoever caused it"() {
    const addon = load();
    const set = () => assert.fail("from the setter");
    Object.defineProperty(Object.prototype, "key", { set, configurable: true });
    let told;
    const telling = new Promise((resolve) => (told = resolve));
    assert.throws(() => addon.setThenTell({}, told), /from the setter/);
    await assert.rejects(addon.map(), /from the setter/);
    delete Object.prototype.key;
    await telling;
  },
  async "a thread-local's callback does nothing at the end"() {
    leaveFarewell(load());
  },
  async "nor at an exit from inside a callback"() {
    const addon = load();
    leaveFarewell(addon);
    await addon.repeat(1, () => (done(), process.exit(0)));
  },
  async "nor at an exit from a continuation"() {
    const addon = load();
    leaveFarewell(addon);
    run(addon, "spin");
    await run(addon, "sleep");
    done();
    process.exit(0);
  },
  async "Bun and Deno are refused"() {
    for (const host of ["bun", "deno"]) {
      process.versions[host] = "1";
      assert.throws(load, /this add-on needs Node/);
      delete process.versions[host];
    }
  },
};

const [name, place] = process.argv.slice(2);
if (place === "in a Worker") {
  start(name);
} else if (name) {
  parts[name]?.() ?? scenarios[name]().then(done);
} else {
  const { describe, it } = require("node:test");
  for (const place of ["on the main thread", "in a Worker"]) {
    describe(`${place}, in Node ${process.version}`, { concurrency: 2 }, () => {
      for (const name of Object.keys(scenarios)) {
        it(name, async () => {
          const words = ["--expose-gc", __filename, name, place];
          const { stdout } = await promisify(execFile)(process.execPath, words, { timeout: 60_000 });
          assert.equal(stdout, "done\n");
        });
      }
    });
  }
}
