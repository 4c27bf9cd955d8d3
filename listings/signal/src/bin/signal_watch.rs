//! Counts SIGUSR1 until SIGINT or SIGTERM arrives.
//!
//! Unix only: Windows has no SIGUSR1.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start, uv_signal_t,
    uv_stop, uv_walk,
};
use support::{say, unblock};

// ANCHOR: main
fn main() {
    let count = Cell::new(0_u64);
    // SAFETY: each struct is freed only once closed, and `count` outlives the loop.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        (*event_loop).data = ptr::from_ref(&count).cast_mut().cast();

        for number in [libc::SIGUSR1, libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            assert_eq!(uv_signal_start(signal, Some(on_signal), number), 0);
            unblock(&[number]);
        }
        let _ = say("watching");
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
// ANCHOR_END: main

// ANCHOR: on_signal
unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: the loop's `data` points to the count, which outlives it.
    let count = unsafe { &*(*(*signal).loop_).data.cast::<Cell<u64>>() };
    if number == libc::SIGUSR1 {
        count.set(count.get() + 1);
        let _ = say(format!("SIGUSR1, number {}", count.get()));
    } else {
        let _ = say(format!("stopping on signal {number}"));
        // SAFETY: a handle's loop outlives it.
        unsafe { uv_stop((*signal).loop_) };
    }
}
// ANCHOR_END: on_signal

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: nothing else closes a handle, and the loop is walked once.
    unsafe { uv_close(handle, Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: every handle here is a boxed `uv_signal_t`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}
