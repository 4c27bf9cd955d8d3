use std::ffi::c_int;
use std::io;

use libuv_sys2::{uv_signal_init, uv_signal_start, uv_signal_stop, uv_signal_t};

use crate::callback::Callback;
use crate::error::check;
use crate::handle::{Handle, common_methods};
use crate::{Loop, unix};

/// Faults, after which a program cannot wait for its loop to come round.
const FAULTS: [c_int; 4] = [libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV];

/// Calls back, on the loop's thread, when the process receives a signal.
///
/// When a signal's last watcher stops, the signal goes back to the action that
/// it had before. It does the same in a forked child, whose signals are its own.
#[must_use = "dropping a handle closes it"]
pub struct Signal(Handle<uv_signal_t, Callback<Signal>>);

common_methods!(Signal);

impl Signal {
    /// Makes a watcher that is not started.
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        // SAFETY: this is the signal's init function, and a borrowed loop is open.
        unsafe {
            Handle::new(event_loop.raw(), Callback::empty(), |l, raw| {
                uv_signal_init(l, raw)
            })
        }
        .map(Self)
    }

    /// Calls `callback` for each `signal`, such as `libc::SIGINT`. This replaces
    /// any earlier signal and callback, and unblocks `signal` on this thread.
    ///
    /// # Errors
    /// For a number that is no signal, a signal that cannot be caught, and the
    /// faults `SIGBUS`, `SIGFPE`, `SIGILL` and `SIGSEGV`. The earlier signal may
    /// no longer be watched after an error.
    pub fn start(
        &self,
        signal: c_int,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<()> {
        if FAULTS.contains(&signal) {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "a fault cannot be watched",
            ));
        }
        let raw = self.0.open()?;
        // SAFETY: the watcher is open.
        check(unsafe {
            if (*raw).signum != signal {
                stop(raw);
            }
            unix::change_watchers(signal, || {
                uv_signal_start(raw, Some(Self::on_signal), signal)
            })
        })?;
        unix::unblock(signal);
        self.0.state().set(Box::new(callback));
        Ok(())
    }

    /// Stops watching until the next [`start`](Self::start).
    pub fn stop(&self) {
        if let Ok(raw) = self.0.open() {
            // SAFETY: the watcher is open.
            unsafe { stop(raw) };
        }
    }

    unsafe extern "C" fn on_signal(raw: *mut uv_signal_t, _signal: c_int) {
        let call = |event_loop: &Loop, this: &Self| {
            this.0.state().call(event_loop, |f| f(event_loop, this))
        };
        // SAFETY: only `start` names this function, and it passes a `Signal`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}

/// # Safety
/// The watcher is open.
#[cold]
pub(crate) unsafe fn stop(raw: *mut uv_signal_t) {
    // SAFETY: the caller vouches for the watcher. Its `signum` is 0 unless it is started.
    unsafe {
        if (*raw).signum != 0 {
            unix::change_watchers((*raw).signum, || uv_signal_stop(raw));
        }
    }
}
