const { log } = console;
const first = setImmediate(function (word) {
  log(word, this === first, first.ref().hasRef());
  process.nextTick(() => clearImmediate(second));
  queueMicrotask(() => log("microtask"));
}, "first");
const second = setImmediate(log, "cleared by a tick");
setImmediate(log, "unreferenced, in a loop that is alive").unref();
setImmediate(() => setImmediate(log, "unreferenced, in a dead loop").unref());
