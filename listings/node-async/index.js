// The add-on checks this too, but a host that lacks one of libuv's functions never gets that far.
if (process.versions.bun || process.versions.deno) {
  throw new Error("this add-on needs Node: Bun and Deno have no libuv loop for it to run on");
}

// build.js writes this file.
module.exports = require("./target/node/exports.js");
