//! Async Rust on Node's own loop. What `#[napi]` marks, JavaScript can call.

mod client;

use std::time::Duration;

use napi_derive::napi;
use napi_uv::{AbortSignal, Error, Promise, Result, integer};

pub use client::Client;

// ANCHOR: load
#[napi(module_exports)]
pub fn load(env: napi::Env) -> napi::Result<()> {
    napi_uv::join(&env)
}
// ANCHOR_END: load

/// Resolves to `n`, from a task that needs no I/O.
#[napi]
pub fn ready(n: f64) -> Promise<f64> {
    Promise::new(async move { Ok(n) })
}

/// Resolves after `ms` milliseconds, unless `signal` is aborted first.
// ANCHOR: delay
#[napi]
pub fn delay(ms: f64, signal: Option<AbortSignal>) -> Result<Promise<()>> {
    let time = Duration::try_from_secs_f64(ms / 1000.0)
        .map_err(|_| Error::new("ERR_OUT_OF_RANGE", format!("cannot wait for {ms} ms")))?;
    Ok(Promise::new(wait(time)).abort_on(signal))
}

async fn wait(time: Duration) -> Result<()> {
    await_uv::sleep(time).await;
    Ok(())
}
// ANCHOR_END: delay

/// Connects to a line server on 127.0.0.1.
// ANCHOR: connect
#[napi]
pub fn connect(port: f64) -> Result<Promise<Client>> {
    let address = ([127, 0, 0, 1], integer("port", port)?).into();
    Ok(Promise::new(async move {
        let stream = await_uv::TcpStream::connect(address).await?;
        stream.set_nodelay(true)?;
        Ok(Client::new(stream))
    }))
}
// ANCHOR_END: connect
