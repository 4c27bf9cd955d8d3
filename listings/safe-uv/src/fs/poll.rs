//! Watching a path by asking for its metadata again and again.

use std::cell::Cell;
use std::ffi::CString;
use std::io;
use std::path::Path;
use std::time::Duration;

use libuv_sys2::{uv_fs_stat, uv_fs_t, uv_stat_t, uv_timer_init, uv_timer_start, uv_timer_t};

use crate::Loop;
use crate::fs::Metadata;
use crate::fs::path::to_c;
use crate::fs::request::submit;
use crate::runtime::callback::Slot;
use crate::runtime::handle::{Handle, State, common_methods};

type OnChange = dyn FnMut(&Loop, &FsPoll, io::Result<Metadata>);

/// The parts of an answer in which a change shows.
type Summary = Result<([u64; 6], [i64; 4]), io::ErrorKind>;

/// A timer and a request of our own. Those of `uv_fs_poll_t` could not be
/// cancelled when the loop is dropped, or kept off the pool when the process exits.
struct Polling {
    path: CString,
    milliseconds: u64,
    latest: Cell<Option<Summary>>,
    callback: Slot<OnChange>,
}

impl State for Polling {
    fn release(&self) {
        self.callback.release();
    }
}

/// Watches a path by reading its metadata on the pool, at an interval.
///
/// It follows the name through replacement and absence, and works on a network disk.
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
pub struct FsPoll(Handle<uv_timer_t, Polling>);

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
        let state = Polling {
            path: to_c(path.as_ref())?,
            milliseconds: interval.as_millis().clamp(1, u64::MAX.into()) as u64,
            latest: Cell::new(None),
            callback: Slot::empty(),
        };
        state.callback.set(Box::new(callback));
        // SAFETY: this is the timer's init function, and a borrowed loop is open.
        let this =
            Self(unsafe { Handle::new(event_loop.raw(), state, |l, raw| uv_timer_init(l, raw)) }?);
        this.ask(event_loop).map(|()| this)
    }

    fn ask(&self, event_loop: &Loop) -> io::Result<()> {
        let (link, path) = (self.0.link(), self.0.state().path.as_ptr());
        let done = move |event_loop: &Loop, found| {
            link.visit(Self, |this| this.compare(event_loop, found))
        };
        // SAFETY: libuv copies the path, and the answer is a `stat`.
        unsafe {
            let start = |l, raw, cb| uv_fs_stat(l, raw, path, cb);
            submit(event_loop, start, |raw: *mut uv_fs_t| (*raw).statbuf, done)
        }
    }

    fn compare(&self, event_loop: &Loop, found: io::Result<uv_stat_t>) {
        let state = self.0.state();
        if let Ok(timer) = self.0.open() {
            // SAFETY: the timer is open.
            unsafe { uv_timer_start(timer, Some(Self::on_timer), state.milliseconds, 0) };
        }
        let summary = found.as_ref().map_err(io::Error::kind).map(|it| {
            let (changed, written) = (it.st_ctim, it.st_mtim);
            let times = [
                changed.tv_sec,
                changed.tv_nsec,
                written.tv_sec,
                written.tv_nsec,
            ];
            let numbers = [
                it.st_dev, it.st_ino, it.st_size, it.st_mode, it.st_uid, it.st_gid,
            ];
            (numbers, times.map(|time| time as _))
        });
        let earlier = state.latest.replace(Some(summary));
        if earlier.map_or(summary.is_err(), |earlier| earlier != summary) {
            let found = found.map(|stat| Metadata::new(&stat));
            state
                .callback
                .call(event_loop, |f| f(event_loop, self, found));
        }
    }

    unsafe extern "C" fn on_timer(raw: *mut uv_timer_t) {
        let call = |event_loop: &Loop, this: &Self| {
            this.ask(event_loop)
                .expect("libuv accepted the same request before");
        };
        // SAFETY: only `compare` names this function, and it passes an `FsPoll`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}
