// ANCHOR: task
class Task {
  _destroyed = true; // Until it is scheduled.
  referenced = true;
  constructor(callback, args) { this._onTimeout = host.checked(callback); this.args = args; }
  ref() { return mark(this, true, this._destroyed); }
  unref() { return mark(this, false, this._destroyed); }
  hasRef() { return this.referenced; }
  [Symbol.dispose]() { this.close(); }
}
/** @type {(task: Task, referenced: boolean, destroyed: boolean) => Task} */
function mark(task, referenced, destroyed) {
  const change = (referenced && !destroyed) - (task.referenced && !task._destroyed);
  task.referenced = referenced;
  task._destroyed = destroyed;
  if (change) task.count(change);
  return task;
}
// ANCHOR_END: task

// ANCHOR: immediates
let [immediates, heldImmediates] = [[], 0];
class Immediate extends Task {
  constructor(callback, args) { super(callback, args); immediates.push(mark(this, true, false)); }
  count(change) { host.stayAwake((heldImmediates += change) > 0); }
  hasRef() { return this.referenced && !this._destroyed; }
  close() { mark(this, false, true); }
}
host.onCheck = () => immediates.length && host.run(() => {
  for (const immediate of immediates.splice(0)) {
    if (immediate._destroyed) continue;
    immediate.close();
    if (host.attempt(immediate._onTimeout, immediate, immediate.args)) host.drain();
  }
});
// ANCHOR_END: immediates

// ANCHOR: timeout
const [lists, byId, clock] = [new Map(), new Map(), performance.now.bind(performance)];
const now = () => Math.floor(clock());
let [heldTimeouts, lastId] = [0, 0];
class Timeout extends Task {
  constructor(callback, delay, args, repeats) {
    super(callback, args);
    if (delay >= 2 ** 31) console.warn(`TimeoutOverflowWarning: ${delay} ms became 1 ms`);
    this._idleTimeout = delay >= 1 && delay < 2 ** 31 ? Math.trunc(delay) : 1;
    this._repeat = repeats ? this._idleTimeout : null;
    this.refresh();
  }
  count(change) { host.holdTimer((heldTimeouts += change) > 0); }
  refresh() { if (this._idleTimeout > 0) insert(this, now()); return this; }
  close() { this._idleTimeout = -1; remove(this); return retire(this); }
  [Symbol.toPrimitive]() {
    this.id ??= ++lastId;
    if (!this._destroyed) byId.set(`${this.id}`, this);
    return this.id;
  }
}
// ANCHOR_END: timeout

// ANCHOR: lists
/** @typedef {{delay: number, expiry: number, id: number, timeouts: Set<Timeout>}} List */
/** @type {(timeout: Timeout, start: number) => void} */
function insert(timeout, start) {
  remove(timeout);
  const delay = timeout._idleTimeout;
  if (!lists.has(delay)) schedule({ delay, timeouts: new Set() }, start + delay);
  timeout.start = start;
  timeout.list = lists.get(delay);
  timeout.list.timeouts.add(mark(timeout, timeout.referenced, false));
}
/** @param {Timeout} timeout */
function remove(timeout) {
  const { list } = timeout;
  timeout.list = null;
  if (!list?.timeouts.delete(timeout) || list.timeouts.size > 0) return;
  host.dequeue(list.expiry, list.id);
  lists.delete(list.delay);
}
/** @param {Timeout} timeout */
function retire(timeout) {
  if (timeout.id) byId.delete(`${timeout.id}`);
  return mark(timeout, timeout.referenced, true);
}
/** @type {(list: List, expiry: number) => void} */
function schedule(list, expiry) {
  lists.set(list.delay, Object.assign(list, { expiry, id: ++lastId }));
  host.enqueue(expiry, list.id, list.delay);
  wake();
}
// ANCHOR_END: lists

// ANCHOR: serve
const first = () => lists.get(host.firstDelay());
const wake = () => lists.size && host.wakeIn(Math.max(first().expiry - now(), 0));
host.onTimer = () => host.run(() => {
  for (const time = now(); first()?.expiry <= time; ) serve(first(), time);
  wake();
});
/** @type {(list: List, time: number) => void} */
function serve(list, time) {
  for (const timeout of list.timeouts) {
    if (timeout.start + list.delay > time) {
      host.dequeue(list.expiry, list.id);
      return schedule(list, timeout.start + list.delay);
    }
    remove(timeout);
    const start = timeout._repeat && now();
    if (!timeout._onTimeout) { timeout.close(); continue; }
    const returned = host.attempt(timeout._onTimeout, timeout, timeout.args);
    if (timeout._repeat && timeout._idleTimeout > 0) insert(timeout, start);
    else if (!timeout.list) retire(timeout);
    if (returned) host.drain();
  }
}
// ANCHOR_END: serve

// ANCHOR: exports
/** @param {unknown} it A timeout or its number. Anything else is ignored. */
function clearTimeout(it) {
  if (it instanceof Timeout) it.close();
  else if (typeof it === "number" || typeof it === "string") byId.get(`${it}`)?.close();
}
Object.assign(globalThis, host.modules.timers = {
  setTimeout: (callback, delay, ...args) => new Timeout(callback, +delay, args, false),
  setInterval: (callback, delay, ...args) => new Timeout(callback, +delay, args, true),
  setImmediate: (callback, ...args) => new Immediate(callback, args),
  clearImmediate(it) { if (it instanceof Immediate) it.close(); },
  clearTimeout, clearInterval: clearTimeout,
});
host.modules["timers/promises"] = {
  setTimeout: (delay, value) => new Promise((done) => new Timeout(done, +delay, [value], false)),
  setImmediate: (value) => new Promise((done) => new Immediate(done, [value])),
};
// ANCHOR_END: exports
