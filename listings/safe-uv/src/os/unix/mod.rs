//! Guards for what libuv does to the whole process on Unix.

mod catcher;
mod children;
mod exit;
mod signal_action;

use std::ffi::c_int;

pub(crate) use catcher::Catcher;
pub(crate) use children::{before_spawn, close_child, exit_status};
pub(crate) use exit::{job_ended, prepare_for_exit, submit_job, unless_exiting};
pub(crate) use signal_action::{change_watchers, unblock};

pub(crate) const BACKLOG: c_int = libc::SOMAXCONN;
pub(crate) const FAULTS: &[c_int] = &[libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV];

/// Exit drops the caller's thread-locals while the other threads still run.
pub(crate) fn pool_is_gone() -> bool {
    false
}

/// Keeps a host from unloading this code. A job can leave a thread-local's
/// destructor on one of the pool's threads, which runs it when the process exits.
pub(crate) fn stay_loaded() {
    // SAFETY: `dladdr` fills in `library`, for which zeroes are valid. `dlopen` loads nothing.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(stay_loaded as *const _, &mut library) != 0 {
            libc::dlopen(
                library.dli_fname,
                libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE,
            );
        }
    }
}
