const assert = require("node:assert/strict");
const { AsyncLocalStorage } = require("node:async_hooks");
const { spawnSync } = require("node:child_process");
const { once } = require("node:events");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { test } = require("node:test");

const { listen, send, checksum } = require("..");

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "addon-"));
process.chdir(folder);
process.on("exit", () => fs.rmSync(folder, { recursive: true }));

/**
 * Runs one of scenarios.js in a Node of its own, in an empty folder.
 * @param {string} name
 * @returns {{status: number | null, lines: string[], files: string[]}} With the files that it left.
 */
function run(name) {
  const cwd = fs.mkdtempSync(path.join(folder, "run-"));
  const args = ["--expose-gc", path.join(__dirname, "scenarios.js"), name];
  const { status, stdout, stderr } = spawnSync(process.execPath, args, { cwd, encoding: "utf8", timeout: 60_000 });
  assert.equal(stderr, "");
  return { status, lines: stdout.split("\n").slice(0, -1), files: fs.readdirSync(cwd) };
}

/** @param {string[]} lines */
const clean = (...lines) => ({ status: 0, lines, files: [] });

test("messages arrive whole and in order", async () => {
  const socket = listen("order");
  const messages = ["one", "", "\0é"].map((text) => Buffer.from(text));
  messages.forEach((message) => send("order", message));
  for (const message of messages) assert.deepEqual(await once(socket, "message"), [message]);
  socket.close();
});

test("a message that is too long is an error, and the next still arrives", { skip: os.type() !== "Linux" }, async () => {
  const socket = listen("long");
  send("long", Buffer.alloc(65_537));
  send("long", Buffer.alloc(65_536));
  await assert.rejects(once(socket, "message"), /over 65536 bytes/);
  assert.equal((await once(socket, "message"))[0].length, 65_536);
  socket.close();
});

test("a checksum is of the bytes as they were at the call", async () => {
  const bytes = Buffer.from("-123456789").subarray(1);
  const sum = checksum(bytes);
  bytes.fill(0);
  assert.equal(await sum, 0xcbf43926);
  assert.equal(await checksum(new Uint8Array()), 0);
});

test("nextTick and promises run straight after each callback", async () => {
  const [sockets, events] = [[listen("a"), listen("b")], []];
  for (const socket of sockets) {
    socket.on("message", () => {
      events.push("message");
      Promise.resolve().then(() => events.push("promise"));
      process.nextTick(() => events.push("tick"));
    });
  }
  send("a", Buffer.alloc(1));
  send("b", Buffer.alloc(1));
  await Promise.all(sockets.map((socket) => once(socket, "message")));
  sockets.forEach((socket) => socket.close());
  assert.deepEqual(events, ["message", "tick", "promise", "message", "tick", "promise"]);
});

test("a callback has the AsyncLocalStorage of its listen", async () => {
  const storage = new AsyncLocalStorage();
  const socket = storage.run("kept", () => listen("storage"));
  send("storage", Buffer.alloc(1));
  assert.equal(await new Promise((resolve) => socket.on("message", () => resolve(storage.getStore()))), "kept");
  socket.close();
});

test("a wrong argument throws a TypeError", () => {
  for (const wrong of [undefined, null, 7, {}, [1], new Uint16Array(1), Symbol()]) {
    assert.throws(() => listen(wrong), { name: "TypeError", message: "path must be a string" });
    assert.throws(() => send(wrong, Buffer.alloc(1)), TypeError);
    assert.throws(() => send("path", wrong), TypeError);
    assert.throws(() => checksum(wrong), TypeError);
  }
  assert.throws(() => checksum(new Uint8Array(new SharedArrayBuffer(1))), /not shared/);
});

test("a failure has Node's code and the path, and removes no one else's file", () => {
  fs.writeFileSync("taken", "mine");
  assert.throws(() => listen("taken"), { code: "EADDRINUSE", message: /cannot listen on taken/ });
  assert.equal(fs.readFileSync("taken", "utf8"), "mine");
  assert.throws(() => send("absent", Buffer.alloc(1)), { code: "ENOENT" });
  for (const wrong of ["", "a\0b", "long".repeat(50)]) assert.throws(() => listen(wrong), /cannot listen/);
});

test("a full queue throws instead of blocking the loop", () => {
  const socket = listen("full");
  assert.throws(() => {
    for (;;) send("full", Buffer.alloc(1));
  }, { code: /^(EAGAIN|ENOBUFS)$/ });
  socket.close();
});

test("closing twice, from a callback, stops the messages and frees the path once", async () => {
  const [socket, events] = [listen("twice"), []];
  let successor;
  socket.on("close", () => events.push("close"));
  socket.on("message", (message) => {
    events.push(`${message}`);
    socket.close();
    successor = listen("twice");
    assert.equal(socket.close().ref().unref(), socket);
  });
  send("twice", Buffer.from("first"));
  send("twice", Buffer.from("second"));
  await once(socket, "close");
  await new Promise((resolve) => setTimeout(resolve));
  send("twice", Buffer.from("third"));
  await once(successor, "message");
  successor.close();
  assert.deepEqual(events, ["first", "close"]);
});

test("closing leaves a successor's file alone", async () => {
  const first = listen("replaced");
  fs.rmSync("replaced");
  const successor = listen("replaced");
  await once(first.close(), "close");
  send("replaced", Buffer.alloc(1));
  await once(successor, "message");
  successor.close();
  assert.equal(fs.existsSync("replaced"), false);
});

test("the raw timer refuses wrong arguments", () => {
  const { after } = require("../target/node/timer.node");
  for (const delay of [-1, NaN, "1", undefined]) assert.throws(() => after(delay, () => {}), TypeError);
  assert.throws(() => after(1, {}), TypeError);
});

test("a socket keeps Node running unless it is unreferenced", () => {
  assert.deepEqual(run("referenced"), clean("still running"));
  assert.deepEqual(run("unreferenced"), clean());
});

test("an open socket survives garbage collection, and a closed one does not", () => {
  assert.deepEqual(run("collected"), clean("message", "collected"));
});

test("an exception in a callback reaches uncaughtException", () => {
  assert.deepEqual(run("thrown"), clean("uncaught first", "uncaught second"));
});

test("Workers run side by side, and can be terminated with sockets open and jobs in flight", () => {
  assert.deepEqual(run("workers"), clean("4 Workers answered and ended", "the main thread still works"));
});

test("a Worker may exit or throw inside a callback, or be terminated there", () => {
  assert.deepEqual(run("endings"), clean("exit: 7", "throw: 1", "spin: 1"));
});

test("process.exit keeps its status, but leaves the main thread's file", () => {
  assert.deepEqual(run("exit"), { status: 7, lines: [], files: ["main"] });
});

test("a second load in one thread works, and so does the first", () => {
  assert.deepEqual(run("reloaded"), clean("0 0"));
});
