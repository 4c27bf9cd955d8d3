//! Unix datagram sockets for Node, and a checksum on its thread pool. `index.js` wraps this.
#![cfg(unix)]

mod host;
#[forbid(unsafe_code)]
mod socket;

use js::sys::{napi_env, napi_value};
use js::{Result, Value};

use host::Host;

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

// ANCHOR: init
fn init(exports: Value) -> Result<()> {
    let host = Host::join(exports.js())?;
    let pool = host.clone();
    exports.define(c"listen", move |js, [path, callback]| {
        let (path, callback) = (path.to_text("path")?, callback.to_callback("callback")?);
        socket::listen(js, &*host.event_loop()?, &path, callback)
    })?;
    exports.define(c"send", |js, [path, message]| {
        socket::send(&path.to_text("path")?, &message.to_bytes("message")?)?;
        js.undefined()
    })?;
    exports.define(c"checksum", move |js, [bytes, callback]| {
        let (bytes, callback) = (bytes.to_bytes("bytes")?, callback.to_callback("callback")?);
        pool.compute(move || crc32fast::hash(&bytes), callback)?;
        js.undefined()
    })
}
// ANCHOR_END: init
