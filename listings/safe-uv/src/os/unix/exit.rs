//! Lets the process exit at any time, from any thread.
//!
//! At exit, libuv calls `uv_library_shutdown`, which joins the pool's threads and
//! destroys the locks of the pool and of the signal watchers. That waits for every
//! job, and aborts if the caller is a job or another thread then uses those locks.
//!
//! So an exit first closes a gate in front of those locks. If jobs are left, it has another
//! thread make that call, since only the first does anything. `_exit` would be shorter,
//! but it needs the status, which only glibc tells a handler, and it skips other handlers.

use std::cell::Cell;
use std::ffi::c_int;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Once, OnceLock, RwLock};
use std::{mem, thread};

use libuv_sys2::uv_library_shutdown;

/// Jobs that are queued or running, on any loop.
static JOBS: AtomicUsize = AtomicUsize::new(0);

/// Shared by the threads that are using libuv's locks, and taken for good at exit.
static GATE: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Called for each loop of our own. A guest leaves the end of the process to its host.
pub(crate) fn prepare_for_exit() {
    static HOOK: Once = Once::new();
    // SAFETY: `on_exit` may run on any thread, and needs nothing that exit destroys.
    HOOK.call_once(|| _ = unsafe { libc::atexit(on_exit) });
}

/// Makes a call that uses libuv's locks. If another thread is ending the process, waits for that.
pub(crate) fn unless_exiting<T>(call: impl FnOnce() -> T) -> T {
    let _pass = (!IS_EXITING.get()).then(|| GATE.read());
    call()
}

/// Calls `submit`, which queues a job. Call [`job_ended`] once that
/// job has run, or has been refused or cancelled.
pub(crate) fn submit_job(submit: impl FnOnce() -> c_int) -> c_int {
    unless_exiting(|| {
        JOBS.fetch_add(1, SeqCst);
        submit()
    })
}

pub(crate) fn job_ended() {
    JOBS.fetch_sub(1, SeqCst);
}

/// Runs before libuv's own call to `uv_library_shutdown`.
extern "C" fn on_exit() {
    IS_EXITING.set(true);
    mem::forget(GATE.write());
    if JOBS.load(SeqCst) == 0 {
        return;
    }
    // The first call may never return. Make two: when either does, the first has begun.
    static RETURNED: OnceLock<()> = OnceLock::new();
    let shut_down = || {
        // SAFETY: the gate keeps other threads away from the locks that this destroys.
        unsafe { uv_library_shutdown() };
        RETURNED.get_or_init(|| ());
    };
    if (0..2).all(|_| thread::Builder::new().spawn(shut_down).is_ok()) {
        RETURNED.wait();
    }
}
