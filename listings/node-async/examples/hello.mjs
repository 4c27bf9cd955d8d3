import { delay } from "../index.js";

await delay(10);
console.log("Rust has slept, on Node's own loop");

await delay(60_000, AbortSignal.timeout(10)).catch((error) => console.log(error.name));
