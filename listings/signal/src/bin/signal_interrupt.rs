//! A signal arrives halfway through an update. A raw handler sees that, and a callback does not.
//!
//! Unix only: on Windows, no signal interrupts a thread.

use std::ffi::c_int;
use std::mem::zeroed;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE,
    uv_signal_init, uv_signal_start, uv_signal_t,
};

// ANCHOR: transfer
static ACCOUNTS: [AtomicI32; 2] = [AtomicI32::new(100), AtomicI32::new(0)];
static SEEN: AtomicI32 = AtomicI32::new(0);

fn transfer() {
    ACCOUNTS[0].fetch_sub(30, SeqCst);
    // SAFETY: `raise` takes no pointers, and the handlers are safe to run here.
    unsafe { libc::raise(libc::SIGUSR1) };
    ACCOUNTS[1].fetch_add(30, SeqCst);
}

extern "C" fn audit(_: c_int) {
    SEEN.store(ACCOUNTS[0].load(SeqCst) + ACCOUNTS[1].load(SeqCst), SeqCst);
}

unsafe extern "C" fn on_signal(_: *mut uv_signal_t, number: c_int) {
    audit(number);
}
// ANCHOR_END: transfer

fn main() {
    // SAFETY: `audit` touches only atomics. Each struct is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        assert_eq!(uv_signal_init(event_loop, signal), 0);

        // ANCHOR: both
        libc::signal(libc::SIGUSR1, audit as *const () as libc::sighandler_t);
        transfer();
        println!("a raw handler sees a total of {}", SEEN.load(SeqCst));

        assert_eq!(uv_signal_start(signal, Some(on_signal), libc::SIGUSR1), 0);
        transfer();
        uv_run(event_loop, UV_RUN_ONCE);
        println!("a callback sees a total of {}", SEEN.load(SeqCst));
        // ANCHOR_END: both

        uv_close(signal.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}
