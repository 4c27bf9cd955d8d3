const { inJob, inCallback } = require("../../target/node/panics.node");

process.on("uncaughtException", (error) => {
  console.log(`uncaught ${error}`);
  inJob((error) => console.log(`reported ${error}`));
});
inCallback();
