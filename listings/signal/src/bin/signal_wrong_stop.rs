//! WRONG ON PURPOSE: expects SIGPIPE to be ignored again once its watcher has stopped.
//!
//! Unix only: Windows has no SIGPIPE.

use std::ffi::c_int;
use std::io::{self, Write};
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start, uv_signal_stop,
    uv_signal_t,
};

fn main() {
    let (reader, mut broken) = io::pipe().unwrap();
    drop(reader);
    // SAFETY: each struct is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        assert_eq!(uv_signal_init(event_loop, signal), 0);

        // ANCHOR: wrong
        println!("before: {:?}", broken.write(b"x").map_err(|e| e.kind()));
        assert_eq!(uv_signal_start(signal, Some(on_signal), libc::SIGPIPE), 0);
        println!("watched: {:?}", broken.write(b"x").map_err(|e| e.kind()));
        uv_signal_stop(signal);
        println!("after: {:?}", broken.write(b"x").map_err(|e| e.kind()));
        // ANCHOR_END: wrong

        uv_close(signal.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_signal(_: *mut uv_signal_t, _: c_int) {}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}
