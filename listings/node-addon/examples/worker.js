const { Worker, isMainThread, parentPort } = require("node:worker_threads");

if (isMainThread) {
  const worker = new Worker(__filename, { argv: process.argv.slice(2) });
  worker.on("message", () => worker.terminate());
  worker.on("exit", () => console.log("the Worker has ended"));
} else {
  if (process.argv[2] === "timer") {
    require("../target/node/timer.node").after(60_000, () => {});
  } else {
    require("..").listen("worker.sock");
  }
  parentPort.postMessage("ready");
}
