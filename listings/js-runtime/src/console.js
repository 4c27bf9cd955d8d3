const ours = /^ +at .*\((native|node:.*)\)$\n?/gm; // Our own lines in a stack trace.
/** @type {(value: any, depth?: number) => string} */
function show(value, depth = 0) {
  if (typeof value === "string") return depth ? `'${value}'` : value;
  if (typeof value === "function") return `[Function: ${value.name || "anonymous"}]`;
  if (value instanceof Error) return `${value}\n${value.stack ?? ""}`.replace(ours, "").trimEnd();
  if (Object(value) !== value || value instanceof RegExp) return String(value);
  const isList = Symbol.iterator in value;
  if (depth > 2) return isList ? "[Array]" : "[Object]";
  const items = isList
    ? Array.from(value, (item) => show(item, depth + 1)).join(", ")
    : Object.keys(value).map((key) => `${key}: ${show(value[key], depth + 1)}`).join(", ");
  return (isList ? "[]" : "{}").split("").join(items && ` ${items} `);
}
const [log, error] = [1, 2].map((descriptor) => (...values) =>
  host.print(descriptor, values.map((value) => show(value)).join(" ").toWellFormed()));
globalThis.console = { log, info: log, error, warn: error };
