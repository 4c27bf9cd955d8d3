process.on("exit", (code) => console.log("exit", code));
setInterval(() => {}, 1);
require("node:net").createServer().listen(0, "127.0.0.1");
setImmediate(async () => {
  await null;
  try {
    process.exit(3);
  } finally {
    console.log("nothing runs after exit");
  }
});
setImmediate(() => console.log("nor does the next immediate"));
