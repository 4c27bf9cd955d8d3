//! Watches a signal for a while, and then puts back the disposition that it had.
//! Then does the same with a one-shot watcher.
//!
//! Unix only: it saves a disposition with `sigaction`.

use std::ffi::c_int;
use std::io::{self, Write};
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start,
    uv_signal_start_oneshot, uv_signal_stop, uv_signal_t,
};

// ANCHOR: restore
fn disposition(number: c_int) -> libc::sigaction {
    // SAFETY: with no new action, `sigaction` only fills in the current one.
    unsafe {
        let mut action = zeroed();
        assert_eq!(libc::sigaction(number, ptr::null(), &mut action), 0);
        action
    }
}

/// # Safety
/// `signal` is started, and `earlier` is what its signal had before that.
unsafe fn stop_and_restore(signal: *mut uv_signal_t, earlier: &libc::sigaction) {
    // SAFETY: the caller vouches for both, and zeroed bytes are a valid `sigset_t`.
    unsafe {
        let number = (*signal).signum;
        let (mut only_this, mut mask) = (zeroed(), zeroed());
        libc::sigemptyset(&mut only_this);
        libc::sigaddset(&mut only_this, number);

        libc::pthread_sigmask(libc::SIG_BLOCK, &only_this, &mut mask);
        uv_signal_stop(signal);
        assert_eq!(libc::sigaction(number, earlier, ptr::null_mut()), 0);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut());
    }
}
// ANCHOR_END: restore

fn main() {
    let (reader, mut broken) = io::pipe().unwrap();
    drop(reader);
    // SAFETY: each struct is freed only once closed, and `earlier` is read before the start.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        assert_eq!(uv_signal_init(event_loop, signal), 0);

        let earlier = disposition(libc::SIGPIPE);
        report("before");
        assert_eq!(uv_signal_start(signal, Some(on_signal), libc::SIGPIPE), 0);
        report("watched");
        stop_and_restore(signal, &earlier);
        report("after");
        println!("{:?}", broken.write(b"x").map_err(|e| e.kind()));

        let status = uv_signal_start_oneshot(signal, Some(on_signal), libc::SIGPIPE);
        assert_eq!(status, 0);
        report("one-shot");
        libc::raise(libc::SIGPIPE);
        report("signalled, before the loop has run");
        stop_and_restore(signal, &earlier);

        uv_close(signal.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

fn report(when: &str) {
    match disposition(libc::SIGPIPE).sa_sigaction {
        libc::SIG_DFL => println!("{when}: the default action"),
        libc::SIG_IGN => println!("{when}: ignored"),
        _ => println!("{when}: a handler"),
    }
}

unsafe extern "C" fn on_signal(_: *mut uv_signal_t, _: c_int) {}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_signal_t>()) });
}
