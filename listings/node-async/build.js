// Builds the add-on into target/node, and writes index.d.ts. Any arguments go to cargo.
const { spawnSync } = require("node:child_process");
const fs = require("node:fs");
const path = require("node:path");

/**
 * What `#[napi]` says about one item.
 * @typedef {{ kind: string, name: string, def: string, js_doc?: string }} Item
 */

/**
 * @param {Item} item
 * @param {Item[]} items
 */
function declare({ kind, name, def, js_doc: comment = "" }, items) {
  const block = (/** @type {string} */ body) => `{\n${body.trim().replace(/^ *(?=.)/gm, "  ")}\n}`;
  switch (kind) {
    case "struct": {
      const methods = items.filter((it) => it.kind === "impl" && it.name === name).map((it) => it.def);
      return `${comment}export declare class ${name} ${block([def, ...methods].join("\n"))}`;
    }
    case "interface":
      return `${comment}export interface ${name} ${block(def)}`;
    case "enum":
    case "string_enum":
      return `${comment}export declare enum ${name} ${block(def)}`;
    case "type":
      return `${comment}export type ${name} = ${def}`;
    default:
      return comment + (def.startsWith("export") ? def : `export declare ${def}`);
  }
}

/**
 * Writing over the old file would crash a Node that has it loaded.
 * @param {string} file
 * @param {string | Buffer} content
 */
function replace(file, content) {
  const draft = path.join(__dirname, `target/node/draft-${process.pid}`);
  fs.mkdirSync(path.dirname(draft), { recursive: true });
  fs.writeFileSync(draft, content);
  fs.renameSync(draft, path.join(__dirname, file));
}

const cargo = spawnSync("cargo", ["build", "--message-format=json-render-diagnostics", ...process.argv.slice(2)], {
  cwd: __dirname,
  encoding: "utf8",
  stdio: ["ignore", "pipe", "inherit"],
  maxBuffer: Infinity,
});
if (cargo.error) throw cargo.error;
if (cargo.status !== 0) process.exit(1);

const parse = (/** @type {string} */ lines) => lines.split("\n").filter(Boolean).map((line) => JSON.parse(line));
const messages = parse(cargo.stdout);
const library = messages.findLast((it) => it.target?.crate_types.includes("cdylib"));
const { out_dir: folder } = messages.find((it) => it.out_dir && it.package_id === library.package_id);

/** @type {Item[]} */
const items = fs.readdirSync(folder).flatMap((name) => parse(fs.readFileSync(path.join(folder, name), "utf8")));
const declared = items.filter((it) => it.kind !== "impl");
replace("index.d.ts", `${declared.map((it) => declare(it, items)).join("\n\n")}\n`);
replace("target/node/addon.node", fs.readFileSync(library.filenames[0]));

// `import` finds only the names that a file spells out.
const values = declared.filter((it) => it.kind !== "interface" && it.kind !== "type");
const lines = values.map(({ name }) => `module.exports.${name} = addon.${name};\n`);
replace("target/node/exports.js", `const addon = (module.exports = require("./addon.node"));\n${lines.join("")}`);
