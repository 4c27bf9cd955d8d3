const { after } = require(`../target/node/${process.argv[2]}.node`);

process.on("uncaughtException", (error) => console.log(`uncaught ${error}`));

after(10, () => {
  console.log("the first timer");
  Promise.resolve().then(() => console.log("its promise"));
  process.nextTick(() => console.log("its nextTick"));
});
after(10, () => {
  console.log("the second timer");
  throw new Error("from a callback");
});
