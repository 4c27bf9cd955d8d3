// A million timeouts, spread over ten delays.
const COUNT = 1_000_000;
let fired = 0;
const fire = () => fired++;
for (let index = 0; index < COUNT; index++) setTimeout(fire, 1 + (index % 10));
process.on("exit", () => (process.exitCode = fired === COUNT ? 0 : 1));
