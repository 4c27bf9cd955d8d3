const timers = require("node:timers/promises");

const STEPS = 100_000;

/**
 * Counts until a timeout fires, awaiting `pause` at each step.
 * @param {string} name
 * @param {() => Promise<unknown>} pause
 */
async function count(name, pause) {
  let fired = false;
  setTimeout(() => (fired = true), 1);
  for (let step = 0; step < STEPS && !fired; step++) {
    await pause();
  }
  console.log(`${name}: the timeout ${fired ? "fired" : "is still waiting"}`);
}

async function main() {
  await count("a settled promise", () => Promise.resolve());
  await count("setImmediate", () => timers.setImmediate());
}
main();
