const { primes } = require("../target/node/thread.node");

const found = [];
primes(10_000, (prime) => found.push(prime));
console.log("searching");
process.on("exit", () => console.log(`${found.length} primes, from ${found[0]} to ${found.at(-1)}`));
