const { EventEmitter } = require("node:events");
const native = require("./target/node/node_addon.node");

/** Emits `message` with a Buffer, `error` for one that cannot be read, and `close`. */
class Socket extends EventEmitter {
  #handle;

  /** @param {string} path */
  constructor(path) {
    super();
    this.#handle = native.listen(path, (error, message) => {
      if (error) this.emit("error", error);
      else this.emit("message", message);
    });
  }

  /** Makes the socket keep Node running, as it does at first. */
  ref() {
    this.#handle?.setReferenced(true);
    return this;
  }

  /** Lets Node end while the socket is open. */
  unref() {
    this.#handle?.setReferenced(false);
    return this;
  }

  /** Stops the messages and removes the socket's file. A second call does nothing. */
  close() {
    if (this.#handle) {
      this.#handle.close();
      this.#handle = undefined;
      process.nextTick(() => this.emit("close"));
    }
    return this;
  }
}

/**
 * Makes a Unix datagram socket at `path`, where no file may be.
 * @param {string} path
 */
exports.listen = (path) => new Socket(path);

/**
 * Sends one message. If the receiver's queue is full, it throws instead of waiting.
 * @type {(path: string, message: Uint8Array) => void}
 */
exports.send = native.send;

/**
 * Computes a CRC-32 on the thread pool.
 * @param {Uint8Array} bytes
 * @returns {Promise<number>}
 */
// ANCHOR: checksum
exports.checksum = (bytes) => {
  let settle;
  const promise = new Promise((resolve, reject) => {
    settle = (error, sum) => (error ? reject(error) : resolve(sum));
  });
  native.checksum(bytes, settle);
  return promise;
};
// ANCHOR_END: checksum
