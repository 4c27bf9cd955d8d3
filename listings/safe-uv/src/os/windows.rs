//! The counterpart of `unix`. On Windows libuv does nothing at exit and changes no
//! signal's action, and there is no fork, so most calls need no guard.

use std::ffi::c_int;
use std::os::windows::process::ExitStatusExt;
use std::process::ExitStatus;

use libuv_sys2::{uv_close_cb, uv_loop_t, uv_process_t};

use crate::runtime::closing;

/// Winsock's `SOMAXCONN`.
pub(crate) const BACKLOG: c_int = c_int::MAX;
pub(crate) const FAULTS: &[c_int] = &[libc::SIGFPE, libc::SIGILL, libc::SIGSEGV];

/// Exit ends every other thread, and only then drops the caller's thread-locals.
pub(crate) fn pool_is_gone() -> bool {
    #[link(name = "ntdll")]
    unsafe extern "system" {
        safe fn RtlDllShutdownInProgress() -> u8;
    }
    RtlDllShutdownInProgress() != 0
}

pub(crate) fn prepare_for_exit() {}

pub(crate) fn unless_exiting<T>(call: impl FnOnce() -> T) -> T {
    call()
}

pub(crate) fn submit_job(submit: impl FnOnce() -> c_int) -> c_int {
    submit()
}

pub(crate) fn job_ended() {}

pub(crate) fn change_watchers(_signal: c_int, change: impl FnOnce() -> c_int) -> c_int {
    change()
}

pub(crate) fn stay_loaded() {}

pub(crate) fn unblock(_signal: c_int) {}

pub(crate) unsafe fn before_spawn(_: Option<*mut uv_loop_t>) {}

/// There are no zombies here.
///
/// # Safety
/// The handle is open, and `on_close` is its close callback.
pub(crate) unsafe fn close_child(raw: *mut uv_process_t, on_close: uv_close_cb, _: Option<c_int>) {
    // SAFETY: the caller vouches for both.
    unsafe { closing::close(raw.cast(), on_close) };
}

pub(crate) fn exit_status(code: i64, _signal: c_int) -> ExitStatus {
    ExitStatus::from_raw(code as u32)
}
