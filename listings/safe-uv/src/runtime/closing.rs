//! Closing a handle whose type is not known. While one of ours is open,
//! its `data` is the function that closes it, and after that null.
//!
//! A host that is ending may close a guest's handles itself, with no callback.
//! That leaves `data` as it was, and clears the second copy of the function.

use std::ffi::c_void;
use std::mem;

use libuv_sys2::{uv_close, uv_close_cb, uv_handle_t, uv_is_closing};

use crate::os::private::close_callback;

/// # Safety
/// The handle is open. `start_close` closes it, and sets its `data` to null.
#[inline]
pub(crate) unsafe fn mark(
    handle: *mut uv_handle_t,
    start_close: unsafe extern "C" fn(*mut uv_handle_t),
) {
    // SAFETY: the caller vouches for the handle. The second copy tells ours from a user's.
    unsafe { (*close_callback(handle), (*handle).data) = (Some(start_close), start_close as _) };
}

/// Whether a host has closed a handle that we have not.
///
/// # Safety
/// The handle has been marked, and has not been freed.
#[inline]
pub(crate) unsafe fn by_host(handle: *mut uv_handle_t) -> bool {
    // SAFETY: the caller vouches for the handle.
    unsafe { (*close_callback(handle)).is_none() }
}

/// `uv_close`, unless a host got there first. Then the close only gains its callback.
///
/// # Safety
/// The handle has been marked, we have not closed it, and `on_close` is its close callback.
#[inline]
pub(crate) unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
    // SAFETY: libuv reads the callback only when it finishes the close.
    unsafe {
        if by_host(handle) {
            *close_callback(handle) = on_close;
        } else {
            uv_close(handle, on_close);
        }
    }
}

/// Starts to close one of our handles, once.
///
/// # Safety
/// The handle has been marked, and has not been freed.
pub(crate) unsafe fn close_if_open(handle: *mut uv_handle_t) {
    // SAFETY: `data` is null, or what `mark` put there.
    unsafe {
        if let Some(start_close) = mem::transmute::<*mut c_void, uv_close_cb>((*handle).data) {
            start_close(handle);
        }
    }
}

/// Starts to close a handle that the loop's teardown has found, whoever made it.
///
/// # Safety
/// The handle has been marked, or it follows the rules of `Loop::as_raw`.
pub(crate) unsafe extern "C" fn close_any(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: an open handle has one function in both fields only if `mark` put it there.
    unsafe {
        if uv_is_closing(handle) != 0 {
            return;
        }
        if (*close_callback(handle)).is_some_and(|copy| copy as *mut c_void == (*handle).data) {
            close_if_open(handle);
        } else {
            uv_close(handle, None);
        }
    }
}
