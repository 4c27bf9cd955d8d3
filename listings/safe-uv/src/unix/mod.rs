//! Guards for what libuv does to the whole process on Unix.

mod children;
mod exit;
mod signal_action;

use std::ffi::c_int;

pub(crate) use children::{close_child, exit_status, watch_children};
pub(crate) use exit::{job_ended, prepare_for_exit, submit_job, unless_exiting};
pub(crate) use signal_action::{change_watchers, unblock};

pub(crate) const BACKLOG: c_int = libc::SOMAXCONN;
pub(crate) const FAULTS: &[c_int] = &[libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV];

/// Exit drops the caller's thread-locals while the other threads still run.
pub(crate) fn pool_is_gone() -> bool {
    false
}

/// Here libuv counts a watcher's signals, and puts off its close by itself.
pub(crate) unsafe fn signal_on_its_way(_: *mut libuv_sys2::uv_signal_t) -> c_int {
    0
}
