//! What becomes of a one-shot watcher that is started again.
#![cfg(unix)]

use std::ffi::c_int;
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_is_active, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE,
    uv_signal_init, uv_signal_start, uv_signal_start_oneshot, uv_signal_stop, uv_signal_t,
};

unsafe extern "C" fn restart(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: a handle is open during its own callback.
    let status = unsafe { uv_signal_start_oneshot(signal, Some(restart), number) };
    assert_eq!(status, 0);
}

unsafe extern "C" fn ignore(_: *mut uv_signal_t, _: c_int) {}

#[test]
fn a_one_shot_handle_stays_one_shot() {
    // No other test in this process watches it.
    let number = libc::SIGURG;
    // SAFETY: each struct is freed only once closed, and the signal is watched when it is raised.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        assert_eq!(uv_signal_init(event_loop, signal), 0);
        let outlasts_a_signal = || {
            libc::raise(number);
            uv_run(event_loop, UV_RUN_ONCE);
            uv_is_active(signal.cast()) != 0
        };

        assert_eq!(uv_signal_start(signal, Some(ignore), number), 0);
        assert!(outlasts_a_signal());
        assert_eq!(uv_signal_stop(signal), 0);
        assert_eq!(uv_signal_start_oneshot(signal, Some(restart), number), 0);
        assert!(!outlasts_a_signal());
        assert_eq!(uv_signal_start(signal, Some(ignore), number), 0);
        assert!(!outlasts_a_signal());

        uv_close(signal.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(signal));
        drop(Box::from_raw(event_loop));
    }
}
