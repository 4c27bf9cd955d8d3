//! Watching a path by asking for its metadata again and again.

use std::ffi::{c_int, c_uint};
use std::io;
use std::path::Path;
use std::time::Duration;

use libuv_sys2::{
    uv_cancel, uv_close, uv_close_cb, uv_fs_poll_cb, uv_fs_poll_init, uv_fs_poll_start,
    uv_fs_poll_t, uv_fs_t, uv_handle_t, uv_loop_t, uv_stat_t, uv_timer_t,
};

use crate::callback::Slot;
use crate::error::check;
use crate::fs::Metadata;
use crate::fs::path::to_c;
use crate::handle::{Handle, State, common_methods};
use crate::{Loop, guest, os};

type OnChange = dyn FnMut(&Loop, &FsPoll, io::Result<Metadata>);

struct Polling(Slot<OnChange>);

impl State for Polling {
    fn release(&self) {
        os::job_ended(); // libuv may use the pool at any time, so the handle counts as a job.
        self.0.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe { close(handle.cast(), on_close) };
    }
}

/// Watches a path by reading its metadata on the pool, at an interval.
///
/// It follows the name through replacement and absence, and works on a network disk.
/// It cannot be restarted, since that can abort libuv. Drop it and make another.
///
/// ```
/// use std::time::Duration;
/// use safe_uv::{FsPoll, Loop};
///
/// let event_loop = Loop::new()?;
/// let _watch = FsPoll::watch(&event_loop, "missing", Duration::from_secs(2), |_, watch, found| {
///     assert_eq!(found.unwrap_err().kind(), std::io::ErrorKind::NotFound);
///     watch.close();
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct FsPoll(Handle<uv_fs_poll_t, Polling>);

common_methods!(FsPoll);

impl FsPoll {
    /// Calls `callback` whenever the answer for `path` differs from the last, until the handle
    /// is closed. So an error, such as `NotFound`, comes once, and the polling goes on.
    ///
    /// The first answer is taken soon after this call, and is reported only if it is an error.
    pub fn watch(
        event_loop: &Loop,
        path: impl AsRef<Path>,
        interval: Duration,
        callback: impl FnMut(&Loop, &Self, io::Result<Metadata>) + 'static,
    ) -> io::Result<Self> {
        let path = to_c(path.as_ref())?;
        let interval = interval.as_millis().try_into().unwrap_or(c_uint::MAX);
        // SAFETY: this is the handle's init function, a borrowed loop is open,
        // and libuv copies the path.
        unsafe {
            let init = |l, raw| uv_fs_poll_init(l, raw);
            let this = Self(Handle::new(event_loop.raw(), Polling(Slot::empty()), init)?);
            let raw = this.0.open()?;
            check(os::submit_job(|| {
                uv_fs_poll_start(raw, Some(Self::on_change), path.as_ptr(), interval)
            }))?;
            this.0.state().0.set(Box::new(callback));
            Ok(this)
        }
    }

    unsafe extern "C" fn on_change(
        raw: *mut uv_fs_poll_t,
        status: c_int,
        _old: *const uv_stat_t,
        new: *const uv_stat_t,
    ) {
        // SAFETY: only `watch` names this function, and `new` lasts until it returns.
        unsafe {
            Handle::enter(raw, Self, |event_loop, this| {
                let found = check(status).map(|()| Metadata::new(&*new));
                this.0
                    .state()
                    .0
                    .call(event_loop, |f| f(event_loop, this, found));
            });
        }
    }
}

/// The start of `struct poll_ctx`, in `fs-poll.c` of the libuv that the manifest pins.
#[repr(C)]
struct Context {
    parent_handle: *mut uv_fs_poll_t,
    busy_polling: c_int,
    interval: c_uint,
    start_time: u64,
    event_loop: *mut uv_loop_t,
    poll_cb: uv_fs_poll_cb,
    timer_handle: uv_timer_t,
    fs_req: uv_fs_t,
}

/// Takes the handle's `stat` off the pool's queue, where it would wait for its turn, and closes.
///
/// # Safety
/// `FsPoll::watch` made the handle. It is open, and `on_close` is its close callback.
#[cold]
unsafe fn close(raw: *mut uv_fs_poll_t, on_close: uv_close_cb) {
    // SAFETY: a started handle has a context, whose request has been submitted and never
    // cancelled. `uv_cancel` leaves it alone if it is running or has finished.
    unsafe {
        let context = (*raw).poll_ctx.cast::<Context>();
        // A host's libuv may be of another version, and a guest's drop does not wait.
        if !context.is_null() && guest::find((*raw).loop_).is_none() && !os::pool_is_gone() {
            let stat = &raw mut (*context).fs_req;
            assert_eq!((*stat).loop_, (*raw).loop_, "libuv's poll_ctx has changed");
            os::unless_exiting(|| uv_cancel(stat.cast()));
        }
        uv_close(raw.cast(), on_close);
    }
}
