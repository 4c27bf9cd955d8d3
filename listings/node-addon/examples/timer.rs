//! Stage 2: a timer on Node's loop calls JavaScript.
//!
//! For the main thread only: a Worker that ends before the timer does aborts the process.

use std::mem;

use js::sys::{napi_env, napi_value};
use js::{Callback, Result, Value};
use libuv_sys2::{
    uv_close, uv_handle_t, uv_timer_init, uv_timer_start, uv_timer_t, uv_update_time,
};

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

// ANCHOR: timer
fn init(exports: Value) -> Result<()> {
    exports.define(c"after", |js, [delay, callback]| {
        let (delay, callback) = (delay.to_u32("delay")?, callback.to_callback("callback")?);
        let event_loop = js.event_loop()?;
        // SAFETY: this is the loop's thread, and `on_close` frees both boxes.
        // Neither init nor start can fail, given a new timer and a callback.
        unsafe {
            let timer = Box::into_raw(Box::new(mem::zeroed::<uv_timer_t>()));
            uv_timer_init(event_loop, timer);
            (*timer).data = Box::into_raw(Box::new(callback)).cast();
            uv_update_time(event_loop);
            uv_timer_start(timer, Some(on_timer), delay.into(), 0);
        }
        js.undefined()
    })
}

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `Callback` until `on_close` frees it.
    let callback = unsafe { &*(*timer).data.cast::<Callback>() };
    callback.call(|js| Ok([js.string("ring")?]));
    // SAFETY: the timer fires once, and nothing else closes it.
    unsafe { uv_close(timer.cast(), Some(on_close)) };
}
// ANCHOR_END: timer

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Callback>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}
