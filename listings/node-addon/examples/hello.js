const { divide } = require("../target/node/hello.node");

for (const divisor of [2, "two", 0]) {
  try {
    console.log(divide(84, divisor));
  } catch (error) {
    console.log(`caught ${error}`);
  }
}
