// What addon.test.js runs in processes of their own: `node --expose-gc scenarios.js NAME`.
const { once } = require("node:events");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

/** Loaded on demand, so that Node can unload it when only Workers have used it. */
const addon = () => require("..");
const BYTE = Buffer.alloc(1);

/** Queues more jobs than the pool has threads. */
function fillThePool() {
  const bytes = Buffer.alloc(1 << 16);
  for (let job = 0; job < 16; job++) addon().checksum(bytes);
}

/**
 * Starts a Worker, and sends nothing to it: it sends itself the message that runs `ending`.
 * @param {string} path
 * @param {keyof endings} ending
 */
const start = (path, ending) => new Worker(__filename, { workerData: { path, ending } });

/** What a Worker does in its callback. None returns to the loop, so the jobs stay in flight. */
const endings = {
  exit: () => process.exit(7),
  throw() {
    throw new Error("in a Worker");
  },
  spin() {
    parentPort.postMessage("busy");
    for (;;) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0);
  },
};

async function inWorker() {
  const { listen, send, checksum } = addon();
  if ((await checksum(Buffer.from("123456789"))) !== 0xcbf43926) process.exit(2);
  listen(`${workerData.path}-idle`);
  listen(workerData.path).on("message", () => {
    fillThePool();
    endings[workerData.ending]();
  });
  send(workerData.path, BYTE);
}

const scenarios = {
  referenced() {
    const socket = addon().listen("socket").unref().unref().ref();
    const finish = () => {
      console.log("still running");
      socket.close();
    };
    setTimeout(finish, 50).unref();
  },

  unreferenced() {
    addon().listen("socket").ref().ref().unref();
  },

  async collected() {
    const turn = () => new Promise((resolve) => setTimeout(resolve));
    const socket = new WeakRef(addon().listen("socket"));
    socket.deref().on("message", function () {
      console.log("message");
      this.close();
    });
    await turn();
    globalThis.gc();
    addon().send("socket", BYTE);
    do {
      await turn();
      globalThis.gc();
    } while (socket.deref());
    console.log("collected");
  },

  thrown() {
    const socket = addon().listen("socket");
    process.on("uncaughtException", (error) => console.log(`uncaught ${error.message}`));
    socket.on("message", (message) => {
      if (`${message}` === "second") socket.close();
      throw new Error(message);
    });
    for (const text of ["first", "second"]) addon().send("socket", Buffer.from(text));
  },

  async workers(count = 4) {
    const workers = Array.from({ length: count }, (_, index) => start(`socket-${index}`, "spin"));
    await Promise.all(workers.map((worker) => once(worker, "message")));
    await Promise.all(workers.map((worker) => worker.terminate()));
    console.log(`${workers.length} Workers answered and ended`);
    await addon().checksum(BYTE);
    console.log("the main thread still works");
  },

  async endings() {
    for (const ending of Object.keys(endings)) {
      const worker = start("socket", ending).on("error", () => {});
      worker.on("message", () => worker.terminate());
      console.log(`${ending}: ${await new Promise((resolve) => worker.on("exit", resolve))}`);
    }
  },

  async exit() {
    await once(start("worker", "spin"), "message");
    addon().listen("main").on("message", () => {
      fillThePool();
      process.exit(7);
    });
    addon().send("main", BYTE);
  },

  async reloaded() {
    const { checksum } = addon();
    for (const file of Object.keys(require.cache)) delete require.cache[file];
    const none = Buffer.alloc(0);
    console.log(`${await addon().checksum(none)} ${await checksum(none)}`);
  },
};

if (isMainThread) scenarios[process.argv[2]](process.argv[3]);
else inWorker();
