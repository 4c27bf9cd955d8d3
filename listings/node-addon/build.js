// Builds the add-on and the examples, and copies each to target/node/NAME.node.
// Any arguments go to cargo.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

const cargo = spawnSync(
  "cargo",
  ["build", "--lib", "--examples", "--message-format=json-render-diagnostics", ...process.argv.slice(2)],
  { cwd: __dirname, encoding: "utf8", stdio: ["ignore", "pipe", "inherit"], maxBuffer: Infinity },
);
if (cargo.error) throw cargo.error;
if (cargo.status !== 0) process.exit(1);

const folder = path.join(__dirname, "target/node");
fs.mkdirSync(folder, { recursive: true });
for (const line of cargo.stdout.trim().split("\n")) {
  const { reason, target, filenames } = JSON.parse(line);
  if (reason === "compiler-artifact" && target.crate_types.includes("cdylib")) {
    const copy = path.join(folder, `${target.name}.node`);
    // Writing over the old file would crash a Node that has it loaded.
    fs.rmSync(copy, { force: true });
    fs.copyFileSync(filenames[0], copy);
  }
}
