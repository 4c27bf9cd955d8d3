const { log } = console;
const fail = (message) => () => {
  process.nextTick(log, `tick after ${message}`);
  throw new Error(message);
};
process.on("uncaughtException", (error, origin) => log(origin, error.message));
process.on("exit", (code) => {
  log("exit", code);
  process.nextTick(log, "too late for a tick");
  setImmediate(log, "too late for an immediate");
  process.exitCode = 5;
});
queueMicrotask(fail("microtask"));
Promise.reject(new Error("rejection"));
const handled = Promise.reject(new Error("handled in time"));
queueMicrotask(() => process.nextTick(() => handled.catch(() => log("caught"))));
setImmediate(fail("immediate"));
setImmediate(() => {
  log("the next immediate");
  let rounds = 0;
  const interval = setInterval(() => {
    if (++rounds === 2) clearInterval(interval);
    throw new Error(`round ${rounds}`);
  }, 1);
});
