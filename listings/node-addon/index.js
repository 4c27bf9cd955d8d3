const { EventEmitter } = require("node:events");
const { isSharedArrayBuffer, isUint8Array } = require("node:util").types;

// The add-on checks this too, but a host that lacks one of libuv's functions never gets that far.
if (process.versions.bun || process.versions.deno) {
  throw new Error("this add-on needs Node: Bun and Deno have no libuv loop for it to run on");
}
const native = require("./target/node/node_addon.node");

/** @param {unknown} path */
function checkPath(path) {
  if (typeof path === "string") return path;
  throw new TypeError("path must be a string");
}

/**
 * Rust may not borrow bytes that another thread can change.
 * @param {string} name
 * @param {unknown} bytes
 */
function checkBytes(name, bytes) {
  if (isUint8Array(bytes) && !isSharedArrayBuffer(bytes.buffer)) return bytes;
  throw new TypeError(`${name} must be a Buffer or a Uint8Array that is not shared`);
}

/** Emits `message` with a Buffer, `error` for one that cannot be read, and `close`. */
class Socket extends EventEmitter {
  #handle;

  /** @param {string} path */
  constructor(path) {
    super();
    this.#handle = native.listen(checkPath(path), (error, message) => {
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
exports.send = (path, message) => native.send(checkPath(path), checkBytes("message", message));

/**
 * Computes a CRC-32 on the thread pool.
 * @param {Uint8Array} bytes
 * @returns {Promise<number>}
 */
exports.checksum = (bytes) => native.checksum(checkBytes("bytes", bytes));
