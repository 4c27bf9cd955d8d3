// ANCHOR: require
const loaded = new Map();
host.modules = { __proto__: null };
/** @type {(path: string) => any} */
host.require = (path) => {
  const file = host.realPath(path) ?? host.realPath(`${path}.js`);
  if (!file) throw new Error(`Cannot find module '${path}'`);
  if (!loaded.has(file)) {
    const [module, folder] = [{ exports: {} }, file.replace(/[/\\][^/\\]*$/, "")];
    const require = (name) => host.modules[name.replace(/^node:/, "")]
      ?? host.require(name.startsWith("/") ? name : `${folder}/${name}`);
    const text = host.readSource(file).replace(/^\uFEFF?#!/, "//");
    const body = host.compile(file, "exports, require, module, __filename, __dirname", text);
    loaded.set(file, module);
    body.call(module.exports, module.exports, require, module, file, folder);
  }
  return loaded.get(file).exports;
};
// ANCHOR_END: require

// ANCHOR: events
host.modules.events = class EventEmitter {
  #all = new Map();
  #set(name, entries) { this.#all.set(name, entries); return this; }
  #get(name) { return this.#all.get(name) ?? []; }
  on(name, listener, once) { return this.#set(name, [...this.#get(name), { listener, once }]); }
  once(name, listener) { return this.on(name, listener, true); }
  off(name, gone) { return this.#set(name, this.#get(name).filter((it) => it.listener !== gone)); }
  removeListener(name, gone) { return this.off(name, gone); }
  removeAllListeners(name) { return this.#set(name, []); }
  emit(name, ...args) {
    const entries = this.#get(name);
    if (name === "error" && entries.length === 0) throw args[0];
    for (const entry of entries) {
      if (entry.once) this.#set(name, this.#get(name).filter((it) => it !== entry));
      Reflect.apply(entry.listener, this, args);
    }
    return entries.length > 0;
  }
};
// ANCHOR_END: events
