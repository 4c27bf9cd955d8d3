const { listen, send, checksum } = require("..");

const socket = listen("demo.sock");
socket.on("message", async (message) => {
  socket.close();
  const sum = await checksum(message);
  console.log(`"${message}" has the checksum ${sum.toString(16)}`);
});
send("demo.sock", Buffer.from("123456789"));
