//! Unix datagram sockets for Node, and a checksum on its thread pool. `index.js` wraps this.
#![cfg(unix)]

pub mod socket;

use napi_derive::napi;
use napi_uv::Promise;

#[napi(module_exports)]
pub fn load(env: napi::Env) -> napi::Result<()> {
    napi_uv::join(&env)
}

// ANCHOR: checksum
#[napi]
pub fn checksum(bytes: &[u8]) -> Promise<u32> {
    let copy = bytes.to_vec();
    let job = await_uv::spawn_blocking(move || crc32fast::hash(&copy));
    Promise::new(async move { Ok(job.await) })
}
// ANCHOR_END: checksum
