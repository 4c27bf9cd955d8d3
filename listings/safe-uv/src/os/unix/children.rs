//! `SIGCHLD` and zombies.

use std::ffi::c_int;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::{io, ptr, thread};

use libuv_sys2::{uv_close_cb, uv_loop_t, uv_process_t, uv_signal_start, uv_signal_t};

use super::signal_action::{change_watchers, unblock};
use crate::os::private::child_watcher;
use crate::runtime::closing;

/// With kqueue, libuv hears of a child's end without a signal.
const USES_SIGCHLD: bool = cfg!(any(target_os = "linux", target_os = "android"));

/// Starts the loop's own watcher of `SIGCHLD`, so that the signal gets its earlier action back.
/// `uv_spawn`, which must follow, then only replaces the callback. It could not be
/// guarded itself, because it may fork, which takes the guard's lock. A host's signals are left to the host.
///
/// # Safety
/// The loop, if there is one, is open.
pub(crate) unsafe fn before_spawn(own_loop: Option<*mut uv_loop_t>) {
    extern "C" fn replaced(_: *mut uv_signal_t, _: c_int) {}
    if USES_SIGCHLD && let Some(event_loop) = own_loop {
        // SAFETY: the loop has set this watcher up.
        change_watchers(libc::SIGCHLD, || unsafe {
            uv_signal_start(child_watcher(event_loop), Some(replaced), libc::SIGCHLD)
        });
        unblock(libc::SIGCHLD);
    }
    // If no entry of `PATH` can be tried, `execvp` fails without setting this. A child
    // that libuv has forked reports what it inherited, and 0 would mean success.
    errno::set_errno(errno::Errno(libc::ENOENT));
}

/// Closes a process handle, and sees that a child whose end has not been reported is reaped.
///
/// # Safety
/// The handle is open, and `on_close` is its close callback.
pub(crate) unsafe fn close_child(
    raw: *mut uv_process_t,
    on_close: uv_close_cb,
    running: Option<c_int>,
) {
    // Closing the last child stops the loop's watcher.
    change_watchers(libc::SIGCHLD, || {
        // SAFETY: the caller vouches for both.
        unsafe { closing::close(raw.cast(), on_close) };
        0
    });
    // SAFETY: a null pointer asks for no status.
    let wait = |id, options| unsafe { libc::waitpid(id, ptr::null_mut(), options) };
    if let Some(id) = running.filter(|&id| wait(id, libc::WNOHANG) == 0) {
        let interrupted = || io::Error::last_os_error().kind() == io::ErrorKind::Interrupted;
        let reap = move || while wait(id, 0) < 0 && interrupted() {};
        // If the system refuses even a thread, the zombie lasts as long as this process.
        let _ = thread::Builder::new()
            .name("safe-uv child".into())
            .stack_size(64 * 1024)
            .spawn(reap);
    }
}

pub(crate) fn exit_status(code: i64, signal: c_int) -> ExitStatus {
    ExitStatus::from_raw((code as c_int) << 8 | signal)
}
