//! Stage 3: the connections, as a guest on C's loop.

use std::ffi::{CStr, c_char, c_int};
use std::{io, process};

use libuv_sys2::{
    uv_errno_t_UV_EINVAL as UV_EINVAL, uv_errno_t_UV_UNKNOWN as UV_UNKNOWN, uv_loop_t,
};
use safe_uv::{Loop, TcpListener};

use crate::echo::listen;
use crate::stats::Stats;

// ANCHOR: start
pub struct Echo {
    listener: TcpListener,
    _guest: Loop,
}

/// Returns the port and sets `*out`, or returns an error: `UV_EINVAL` for a bad address.
///
/// # Safety
/// `host` is as `Loop::guest` requires, and its `data` points to a static `Stats`.
/// `address` is a C string, and `out` can be written.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn echo_start(
    host: *mut uv_loop_t,
    address: *const c_char,
    out: *mut *mut Echo,
) -> c_int {
    // SAFETY: the caller vouches for both.
    let (address, stats) = unsafe { (CStr::from_ptr(address), &*(*host).data.cast::<Stats>()) };
    let Ok(address) = address.to_string_lossy().parse() else {
        return UV_EINVAL;
    };
    let start = || -> io::Result<c_int> {
        // SAFETY: the caller vouches for the loop.
        let guest = unsafe { Loop::guest(host, |_panic| process::abort(), || {}) }?;
        let listener = listen(&guest, address, stats)?;
        let port = listener.local_addr()?.port();
        let echo = Box::new(Echo {
            listener,
            _guest: guest,
        });
        // SAFETY: the caller vouches for `out`.
        unsafe { out.write(Box::into_raw(echo)) };
        Ok(port.into())
    };
    // On Unix, libuv's code for an error is the system's, negated.
    start().unwrap_or_else(|error| error.raw_os_error().map_or(UV_UNKNOWN, |code| -code))
}
// ANCHOR_END: start

// ANCHOR: close
#[unsafe(no_mangle)]
pub extern "C" fn echo_stop_listening(echo: &Echo) {
    echo.listener.close();
}

/// Closes every socket, and frees `echo`. The loop must run again.
///
/// # Safety
/// `echo` came from `echo_start`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn echo_close(echo: *mut Echo) {
    // SAFETY: it came from `Box::into_raw`.
    drop(unsafe { Box::from_raw(echo) });
}
// ANCHOR_END: close
