const { Worker, isMainThread, parentPort } = require("node:worker_threads");

if (isMainThread) {
  const worker = new Worker(__filename, { argv: process.argv.slice(2) });
  worker.on("message", () => worker.terminate());
  worker.on("exit", () => console.log("the Worker has ended"));
} else {
  require(`../target/node/${process.argv[2]}.node`).after(60_000, () => {});
  parentPort.postMessage("ready");
}
