//! What a process inherits about signals.

use std::ffi::c_int;

/// A process inherits its signal mask, and libuv never hears a signal that is blocked.
#[cfg_attr(windows, allow(unused_variables))]
pub fn unblock(signals: &[c_int]) {
    #[cfg(unix)]
    // SAFETY: these calls use only `set`, for which zeroes are valid.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        for &signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
    }
}
