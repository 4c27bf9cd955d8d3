const [fs, net, { log }] = [require("node:fs"), require("node:net"), console];
fs.readFile(__filename, "utf8", (error, text) => {
  log(error, text.length, text.includes("é"));
  fs.readFile(__filename, (_, bytes) => {
    log(bytes.length, bytes[0], `${bytes}` === text);
    fs.readFile("missing", (error) => log(error.code, error.path));
  });
});
const server = net.createServer().listen(0, "127.0.0.1", () => {
  net.createServer().listen(server.address().port, "127.0.0.1").on("error", (error) => {
    log(error.code);
    server.close();
  });
});
for (const args of [[true, log], [__filename, 1]]) {
  try { fs.stat(...args); } catch (error) { log(error.code); }
}
