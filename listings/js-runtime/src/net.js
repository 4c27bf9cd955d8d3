// ANCHOR: socket
class Socket extends host.modules.events {
  #handle; #writes = 0; #isFull; #isEnding; #hasEnded; #openSides = 2;
  constructor(handle) { super(); this.#handle = handle; this.resume(); }
  #use(act) { try { if (!this.destroyed) return act(); } catch (error) { this.destroy(error); } }
  #then(next) { return (error, value) => (error ? this.destroy(error) : next(value)); }
  #closeSide() { if (--this.#openSides === 0) this.destroy(); }
  #onRead = this.#then((bytes) => {
    if (bytes.byteLength > 0) return this.emit("data", new host.Buffer(bytes));
    this.#hasEnded = true;
    this.emit("end");
    this.end().#closeSide();
  });
  #onWritten = this.#then(() => {
    if (--this.#writes === 0 && this.#isFull) { this.#isFull = false; this.emit("drain"); }
  });
  pause() { this.#handle.pause(); return this; }
  resume() { if (!this.#hasEnded) this.#use(() => this.#handle.read(this.#onRead)); return this; }
  /** Returns false to ask for a pause until "drain". @param {string | Uint8Array} data */
  write(data) {
    this.#writes++;
    this.#isFull = this.#use(() => this.#handle.write(data, this.#onWritten)) !== 0 || this.#isFull;
    return !this.#isFull;
  }
  end(data) {
    if (data) this.write(data);
    if (!this.#isEnding) this.#use(() => this.#handle.end(this.#then(() => this.#closeSide())));
    this.#isEnding = true;
    return this;
  }
  destroy(error) {
    if (this.destroyed) return;
    this.destroyed = true;
    this.#handle.close();
    process.nextTick(() => { if (error) this.emit("error", error); this.emit("close", !!error); });
  }
}
// ANCHOR_END: socket

// ANCHOR: server
class Server extends host.modules.events {
  #handle;
  listen(port, ...rest) {
    if (typeof rest.at(-1) === "function") this.once("listening", rest.at(-1));
    try {
      this.#handle = host.listen(Number(port), (error, client) =>
        error ? this.emit("error", error) : this.emit("connection", new Socket(client)));
      process.nextTick(() => this.emit("listening"));
    } catch (error) { process.nextTick(() => this.emit("error", error)); }
    return this;
  }
  address() { return { address: "127.0.0.1", family: "IPv4", port: this.#handle.port }; }
  close() { this.#handle?.close(); return this; }
}
host.modules.net = {
  createServer(...args) {
    const [server, listener] = [new Server(), args.at(-1)];
    return typeof listener === "function" ? server.on("connection", listener) : server;
  },
};
// ANCHOR_END: server
