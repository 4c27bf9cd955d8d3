const server = require("node:net").createServer({ noDelay: true }, (client) => {
  client.on("data", (bytes) => client.write(bytes) || client.pause());
  client.on("drain", () => client.resume());
  client.on("error", () => client.destroy());
});
server.listen(process.argv[2] ?? 0, "127.0.0.1", () =>
  console.log(`listening on 127.0.0.1:${server.address().port}`));
