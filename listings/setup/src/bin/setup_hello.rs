//! Prints libuv's version, waits for a timer, and cleans up.

// ANCHOR: imports
use std::ffi::CStr;
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_version_string,
};
// ANCHOR_END: imports

fn main() {
    // SAFETY: libuv returns a C string that lasts as long as the program.
    let version = unsafe { CStr::from_ptr(uv_version_string()) };
    println!("libuv {}", version.to_string_lossy());

    // ANCHOR: main
    // SAFETY: the loop and the timer stay at their heap addresses until closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        assert_eq!(uv_timer_start(timer, Some(on_timer), 100, 0), 0);

        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    // ANCHOR_END: main
}

// ANCHOR: callbacks
unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    println!("hello from a timer");
    // SAFETY: the timer fires once, so it is closed once.
    unsafe { uv_close(timer.cast(), Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
}
// ANCHOR_END: callbacks
