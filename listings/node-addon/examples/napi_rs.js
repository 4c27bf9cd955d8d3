// First run `node build.js --package napi-rs`.
const { iterations } = require("../target/node/napi_rs.node");

setImmediate(() => {
  const before = iterations();
  setImmediate(() => console.log(`iterations between two immediates: ${iterations() - before}`));
});
