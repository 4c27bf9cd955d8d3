//! An add-on written with napi-rs asks libuv how often the loop has turned.

use std::mem;

use libuv_sys2::uv_metrics_info;
use napi::{Env, Result};
use napi_derive::napi;

#[napi]
pub fn iterations(env: Env) -> Result<f64> {
    let event_loop = env.get_uv_event_loop()?;
    // SAFETY: this is the loop's thread, and zeroes are valid metrics.
    let metrics = unsafe {
        let mut metrics = mem::zeroed();
        uv_metrics_info(event_loop.cast(), &mut metrics);
        metrics
    };
    Ok(metrics.loop_count as f64)
}
