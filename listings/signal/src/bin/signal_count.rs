//! How many callbacks three signals make.
//!
//! Unix only: Windows has no signal mask.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
    uv_signal_init, uv_signal_start, uv_signal_stop, uv_signal_t,
};

fn main() {
    // SAFETY: each struct is freed only once closed, and zeroed bytes are a valid `sigset_t`.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        assert_eq!(uv_signal_init(event_loop, signal), 0);
        assert_eq!(uv_signal_start(signal, Some(on_signal), libc::SIGUSR1), 0);
        let mut usr1 = zeroed();
        libc::sigemptyset(&mut usr1);
        libc::sigaddset(&mut usr1, libc::SIGUSR1);

        // ANCHOR: question
        println!("plain");
        raise_three_times();
        uv_run(event_loop, UV_RUN_NOWAIT);

        println!("blocked, then unblocked");
        libc::pthread_sigmask(libc::SIG_BLOCK, &usr1, ptr::null_mut());
        raise_three_times();
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &usr1, ptr::null_mut());
        uv_run(event_loop, UV_RUN_NOWAIT);

        println!("stopped before the loop runs");
        raise_three_times();
        uv_signal_stop(signal);
        // ANCHOR_END: question

        uv_close(signal.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

fn raise_three_times() {
    for _ in 0..3 {
        // SAFETY: `raise` takes no pointers.
        unsafe { libc::raise(libc::SIGUSR1) };
    }
}

unsafe extern "C" fn on_signal(_: *mut uv_signal_t, _: c_int) {
    println!("  callback");
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}
