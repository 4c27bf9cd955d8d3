host.Buffer = class extends Uint8Array { toString() { return host.decode(this); } };
/** @type {(done: Function, path: string, make?: Function) => Function} */
function answer(done, path, make) {
  host.checked(done);
  host.checked(path, "path", "string");
  return (error, value) => error
    ? done(Object.assign(error, { path, message: `${error.message}, '${path}'` }))
    : done(null, make?.(value));
}
host.modules.fs = {
  /** @type {(path: string, encoding: "utf8" | Function, done?: Function) => void} */
  readFile: (path, encoding, done) => host.readFile(path, answer(done ?? encoding, path, (bytes) =>
    done && encoding ? new host.Buffer(bytes).toString() : new host.Buffer(bytes))),
  stat: (path, done) => host.fileSize(path, answer(done, path, (size) => ({ size }))),
};
