// Prints the CPU time of a call in microseconds, over all threads, for each kind of work.
// Usage: node node_calls.mjs PORT [ADDON]. With no add-on, it measures plain JavaScript.
import { once } from "node:events";
import net from "node:net";

const plain = {
  ready: async (/** @type {number} */ n) => n,
  /** @param {number} port */
  async connect(port) {
    const socket = net.connect({ port, host: "127.0.0.1", noDelay: true });
    await once(socket, "connect");
    /** @type {((line: string) => void)[]} */
    const askers = [];
    let rest = "";
    socket.setEncoding("utf8").on("data", (text) => {
      const lines = (rest + text).split("\n");
      rest = lines.pop();
      for (const line of lines) askers.shift()(line);
    });
    /** @param {string} line */
    const ask = (line) => new Promise((resolve) => (askers.push(resolve), socket.write(`${line}\n`)));
    return { ask };
  },
};

const [port, addon] = process.argv.slice(2);
const module = { exports: addon ? {} : plain };
if (addon) process.dlopen(module, addon);
const { ready, connect } = module.exports;

/**
 * @param {number} turns How often to time it, after half as many to warm up.
 * @param {number} calls How many calls a turn makes.
 * @param {() => Promise<unknown>} turn
 * @param {(result: any) => boolean} isRight
 */
async function measure(turns, calls, turn, isRight) {
  let start;
  for (let n = -turns / 2; n < turns; n++) {
    if (n === 0) start = process.cpuUsage();
    if (!isRight(await turn())) throw new Error("a wrong result");
  }
  const { user, system } = process.cpuUsage(start);
  console.log((user + system) / turns / calls);
}

const numbers = Array.from({ length: 100 }, (_, n) => n);
const [client, line] = [await connect(Number(port)), "x".repeat(63)];
await measure(40_000, 1, () => ready(7), (n) => n === 7);
await measure(1_000, 100, () => Promise.all(numbers.map((n) => ready(n))), (all) => all[99] === 99);
await measure(10_000, 1, () => client.ask(line), (answer) => answer === line);
process.exit();
