//! A signal to a forked child reaches the parent's watcher after its close callback.
#![cfg(unix)]

use std::ffi::c_int;
use std::mem::zeroed;
use std::os::unix::process::CommandExt;
use std::process::Command;

use libuv_sys2::{
    uv_check_init, uv_check_start, uv_check_t, uv_close, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT, uv_signal_init, uv_signal_start, uv_signal_t,
};

unsafe extern "C" fn ignore(_: *mut uv_signal_t, _: c_int) {}

/// Runs after the poll and just before the watcher's close is finished.
unsafe extern "C" fn close_after_a_fork(check: *mut uv_check_t) {
    let mut command = Command::new("true");
    // SAFETY: `raise` may be called between fork and exec. `data` is the open watcher.
    unsafe {
        command.pre_exec(|| {
            libc::raise(libc::SIGUSR1);
            Ok(())
        });
        assert!(command.status().unwrap().success());
        uv_close((*check).data.cast(), Some(mark_closed));
        uv_close(check.cast(), None);
    }
}

unsafe extern "C" fn mark_closed(handle: *mut uv_handle_t) {
    // SAFETY: the handle is not freed yet.
    unsafe { (*handle).data = handle.cast() };
}

#[test]
fn the_loop_writes_to_a_closed_watcher() {
    // SAFETY: the handles are freed only after the loop is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let [closed, other] = [libc::SIGUSR1, libc::SIGUSR2].map(|number| {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            assert_eq!(uv_signal_start(signal, Some(ignore), number), 0);
            signal
        });
        let check = Box::into_raw(Box::new(zeroed::<uv_check_t>()));
        assert_eq!(uv_check_init(event_loop, check), 0);
        (*check).data = closed.cast();
        assert_eq!(uv_check_start(check, Some(close_after_a_fork)), 0);

        uv_run(event_loop, UV_RUN_NOWAIT);
        assert!(!(*closed).data.is_null(), "the close callback has run");
        assert_eq!((*closed).dispatched_signals, 0);
        uv_run(event_loop, UV_RUN_NOWAIT);
        assert_eq!((*closed).dispatched_signals, 1);

        uv_close(other.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop([closed, other].map(|signal| Box::from_raw(signal)));
        drop(Box::from_raw(check));
        drop(Box::from_raw(event_loop));
    }
}
