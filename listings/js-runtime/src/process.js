// ANCHOR: drain
const process = Object.assign(new host.modules.events(), { argv: host.argv, _exiting: false });
const [ticks, rejected, enqueue] = [[], new Map(), queueMicrotask];

/** Returns false if it threw. @type {(callback: Function, self?: any, args?: any[]) => boolean} */
host.attempt = (callback, self, args = []) => {
  try { Reflect.apply(callback, self, args); } catch (error) { return uncaught(error); }
  return true;
};
host.drain = () => {
  do {
    while (ticks.length) for (const tick of ticks.splice(0)) host.attempt(...tick);
    host.runMicrotasks();
    if (!ticks.length && rejected.size) reportRejections();
  } while (ticks.length || rejected.size);
};
/** @type {(callback: Function, ...args: any[]) => void} */
host.run = (callback, ...args) => { host.attempt(callback, undefined, args); host.drain(); };
// ANCHOR_END: drain

// ANCHOR: queues
/** @type {(value: unknown, name?: string, type?: string) => any} */
host.checked = (value, name = "callback", type = "function") => {
  if (typeof value === type) return value;
  const error = new TypeError(`The "${name}" argument must be of type ${type}`);
  throw Object.assign(error, { code: "ERR_INVALID_ARG_TYPE" });
};
process.nextTick = (callback, ...args) => {
  if (host.checked(callback) && !process._exiting) ticks.push([callback, undefined, args]);
};
const queueChecked = (callback) => host.checked(callback) && enqueue(() => host.attempt(callback));
Object.assign(globalThis, { process, global: globalThis, queueMicrotask: queueChecked });
// ANCHOR_END: queues

// ANCHOR: errors
host.track = (promise, reason, isHandled) =>
  isHandled ? rejected.delete(promise) : rejected.set(promise, reason);
function reportRejections() {
  for (const [promise, reason] of [...rejected]) host.attempt(() => {
    if (!rejected.delete(promise) || process.emit("unhandledRejection", reason, promise)) return;
    uncaught(reason, "unhandledRejection");
  });
  host.runMicrotasks();
}
/** @type {(error: unknown, origin?: string) => false} */
function uncaught(error, origin = "uncaughtException") {
  try {
    process.emit("uncaughtExceptionMonitor", error, origin);
    if (process.emit("uncaughtException", error, origin)) return false;
  } catch (second) { console.error("Uncaught", second); halt(7); }
  console.error("Uncaught", error);
  if (process._exiting) halt(1);
  try { process.exit(1); } catch { halt(1); }
}
// ANCHOR_END: errors

// ANCHOR: exit
/** Never returns: it spins until the engine interrupts it. @param {number} code */
function halt(code) { host.halt(code | 0); while (true); }
function emitExit() {
  if (process._exiting) return;
  process._exiting = true;
  process.emit("exit", process.exitCode ?? 0);
}
process.exit = (code) => {
  if (code !== undefined) process.exitCode = code;
  emitExit();
  halt(process.exitCode);
};
host.main = () => host.run(host.require, host.argv[1]);
host.beforeExit = () => host.run(() => process.emit("beforeExit", process.exitCode ?? 0));
host.finish = () => { host.run(emitExit); halt(process.exitCode); };
// ANCHOR_END: exit
