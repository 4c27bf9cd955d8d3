const assert = require("node:assert/strict");
const { spawnSync } = require("node:child_process");
const { getEventListeners, once } = require("node:events");
const fs = require("node:fs");
const net = require("node:net");
const { test } = require("node:test");
const { Worker } = require("node:worker_threads");

const { ready, delay, connect } = require("..");

const ADDON = `require(${JSON.stringify(require.resolve(".."))})`;
const HOUR = 3_600_000;

/**
 * Starts a server that lasts as long as the test, and returns its port.
 * @param {import("node:test").TestContext} t
 * @param {(socket: net.Socket) => void} onSocket
 * @returns {Promise<number>}
 */
async function serve(t, onSocket = (socket) => socket.pipe(socket)) {
  const server = net.createServer((socket) => {
    t.after(() => socket.destroy());
    onSocket(socket.on("error", () => {}));
  });
  t.after(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server.address().port;
}

/** @param {string} script */
const run = (script) => spawnSync(process.execPath, ["-e", script], { encoding: "utf8", timeout: 60_000 });

test("ready resolves to its argument", async () => {
  const numbers = [0, -1, 1.5, 2 ** 40];
  assert.deepEqual(await Promise.all(numbers.map((n) => ready(n))), numbers);
});

test("delay waits, and then leaves its signal alone", async () => {
  const [start, { signal }] = [performance.now(), new AbortController()];
  assert.equal(await delay(20.5, signal), undefined);
  assert.ok(performance.now() - start >= 20);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a signal rejects delay with its reason", async () => {
  await assert.rejects(delay(0, AbortSignal.abort()), { name: "AbortError" });
  const controller = new AbortController();
  const waits = [delay(HOUR, controller.signal), delay(1e21, controller.signal)];
  await delay(1);
  controller.abort("enough");
  await Promise.all(waits.map((wait) => assert.rejects(wait, (reason) => reason === "enough")));
});

test("a wrong argument throws", async (t) => {
  const client = await connect(await serve(t));
  for (const ms of [NaN, -1, Infinity]) assert.throws(() => delay(ms), { code: "ERR_OUT_OF_RANGE" });
  for (const port of [NaN, -1, 65536, 80.5]) assert.throws(() => connect(port), /port must be/);
  for (const signal of [{}, 5, new AbortController()]) assert.throws(() => delay(1, signal), /AbortSignal/);
  for (const line of ["a\nb", "a\r"]) assert.throws(() => client.ask(line), /line break/);
  for (const call of [ready, delay, connect, () => ready("1"), () => client.ask(1)]) assert.throws(call);
  assert.equal(await client.ask("still here"), "still here");
});

test("an I/O error has Node's code", async () => {
  const server = net.createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address();
  await once(server.close(), "close");
  await assert.rejects(connect(port), { code: "ECONNREFUSED" });
});

test("questions asked at once are answered in order, however much is under way", async (t) => {
  const client = await connect(await serve(t));
  const lines = Array.from({ length: 200 }, (_, n) => `${n}é`.repeat(n % 40 === 1 ? 300_000 : n));
  const answers = await Promise.all(lines.map((line) => client.ask(line)));
  assert.ok(answers.every((answer, n) => answer === lines[n]));
});

test("CRLF ends a line, and half a line is no answer", async (t) => {
  const client = await connect(await serve(t, (socket) => socket.resume().end("one\r\ntwo\nthr")));
  assert.deepEqual([await client.ask(""), await client.ask("")], ["one", "two"]);
  await assert.rejects(client.ask(""), { code: "ECONNRESET" });
  await assert.rejects(client.ask(""), { code: "ECONNRESET" });
});

test("a line that never ends is refused", async (t) => {
  const client = await connect(await serve(t, (socket) => socket.write("x".repeat(5 << 20))));
  await assert.rejects(client.ask(""), { code: "EMSGSIZE" });
});

test("close rejects what is pending, and the server sees it", async (t) => {
  let onEnd;
  const ended = new Promise((resolve) => (onEnd = resolve));
  const client = await connect(await serve(t, (socket) => socket.resume().on("end", onEnd)));
  const pending = [client.ask("one"), client.ask("two")];
  await delay(1);
  client.close();
  client.close();
  pending.push(client.ask("three"));
  await Promise.all(pending.map((it) => assert.rejects(it, { code: "ERR_SOCKET_CLOSED" })));
  await ended;
});

test("Node waits for a delay, but not for an idle client", async (t) => {
  const port = await serve(t);
  const script = `${ADDON}.connect(${port}).then((it) => ${ADDON}.delay(20, void (globalThis.kept = it))).then(() => console.log("done"))`;
  const { status, stdout } = run(script);
  assert.deepEqual([status, stdout], [0, "done\n"]);
});

test("a terminated Worker closes its connection", async (t) => {
  let worker, onClose;
  const closed = new Promise((resolve) => (onClose = resolve));
  const port = await serve(t, (socket) => socket.on("data", () => worker.terminate()).on("close", onClose));
  const script = `${ADDON}.delay(${HOUR}); ${ADDON}.connect(${port}).then((client) => client.ask("hello"))`;
  worker = new Worker(script, { eval: true });
  await Promise.all([closed, once(worker, "exit")]);
});

test("Bun and Deno are told what is wrong", () => {
  for (const host of ["bun", "deno"]) {
    assert.match(run(`process.versions.${host} = "1"; ${ADDON}`).stderr, /Error: this add-on needs Node/);
  }
});

test("the declarations describe the exports", () => {
  const text = fs.readFileSync(require.resolve("../index.d.ts"), "utf8");
  assert.match(text, /export declare function connect\(port: number\): Promise<Client>/);
  assert.match(text, /export declare class Client \{[^}]*ask\(line: string\): Promise<string>/);
});
