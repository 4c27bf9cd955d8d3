use std::cell::Cell;
use std::ffi::c_int;
use std::io;

use libuv_sys2::{
    uv_close, uv_close_cb, uv_handle_t, uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_ref,
    uv_signal_init, uv_signal_start, uv_signal_stop, uv_signal_t,
};

use crate::callback::Callback;
use crate::error::check;
use crate::handle::{Handle, State, common_methods};
use crate::{Loop, os};

/// Calls back, on the loop's thread, when the process receives a signal.
///
/// When a signal's last watcher stops, the signal goes back to the action that
/// it had before. It does the same in a forked child, whose signals are its own.
///
/// On Windows only the console sends signals, such as `SIGINT` for Ctrl-C.
/// `SIGTERM` can be watched there, but never comes.
#[must_use = "dropping a handle closes it"]
pub struct Signal(Handle<uv_signal_t, Watching>);

struct Watching {
    callback: Callback<Signal>,
    in_callback: Cell<bool>,
    waits_to_close: Cell<bool>,
}

impl State for Watching {
    fn release(&self) {
        self.callback.release();
    }

    /// On Windows, libuv finishes the close of a watcher as soon as its own callback returns, even
    /// if another signal is on its way to it. Such a watcher waits for that one, and closes then.
    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        let raw = handle.cast::<uv_signal_t>();
        // SAFETY: the caller vouches for the watcher. Once it is stopped, no other thread writes to it.
        unsafe {
            stop(raw);
            let (state, coming) = (Handle::<_, Self>::state_of(raw), os::signal_on_its_way(raw));
            if coming == 0 || !state.in_callback.get() {
                return uv_close(handle, on_close);
            }
            state.waits_to_close.set(true);
            // Until `uv_close`, `close_cb` is the copy of `data` that lets us close again.
            (*handle).data = (*handle).close_cb.expect("`Handle::new` set it") as _;
            uv_signal_start(raw, Some(Signal::on_signal), coming);
            uv_ref(handle);
        }
    }
}

common_methods!(Signal);

impl Signal {
    /// Makes a watcher that is not started. A [guest](Loop::guest) gets `Unsupported`.
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        event_loop.refuse_guest("signals")?;
        let state = Watching {
            callback: Callback::empty(),
            in_callback: Cell::new(false),
            waits_to_close: Cell::new(false),
        };
        // SAFETY: this is the signal's init function, and a borrowed loop is open.
        unsafe { Handle::new(event_loop.raw(), state, |l, raw| uv_signal_init(l, raw)) }.map(Self)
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
        // After a fault, a program cannot wait for its loop to come round.
        if os::FAULTS.contains(&signal) {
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
            os::change_watchers(signal, || {
                uv_signal_start(raw, Some(Self::on_signal), signal)
            })
        })?;
        os::unblock(signal);
        self.0.state().callback.set(Box::new(callback));
        Ok(())
    }

    /// Whether the process ignores `signal`, as it does `SIGHUP` under `nohup`.
    /// Ask before you watch it, since a watcher overrides that. Unix only.
    #[cfg(unix)]
    pub fn is_ignored(signal: c_int) -> bool {
        // SAFETY: all zeroes is a valid action, and with no new one this only fills in the old.
        unsafe {
            let mut action = std::mem::zeroed::<libc::sigaction>();
            libc::sigaction(signal, std::ptr::null(), &mut action);
            action.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Sends `signal` to this thread. After you have tidied up and closed its
    /// watchers, this lets the signal end the process, as a parent expects. Unix only.
    #[cfg(unix)]
    pub fn raise(signal: c_int) -> io::Result<()> {
        // SAFETY: this takes no pointers.
        match unsafe { libc::raise(signal) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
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
            let state = this.0.state();
            state.in_callback.set(true);
            if state.waits_to_close.get() {
                this.close();
            } else {
                // Its own guard, since dropping a replaced closure may panic.
                event_loop.guard(|| state.callback.call(event_loop, |f| f(event_loop, this)));
            }
            state.in_callback.set(false);
        };
        // SAFETY: only this module names this function, and it passes a `Signal`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}

/// Whether this is a watcher whose close has been put off.
///
/// # Safety
/// `Handle::new` made the handle, and it has not been freed.
#[inline]
pub(crate) unsafe fn waits_to_close(handle: *mut uv_handle_t) -> bool {
    // SAFETY: a handle of this type belongs to a `Signal`.
    cfg!(windows)
        && unsafe {
            (*handle).type_ == UV_SIGNAL
                && Handle::<uv_signal_t, Watching>::state_of(handle.cast())
                    .waits_to_close
                    .get()
        }
}

/// # Safety
/// The watcher is open.
#[cold]
unsafe fn stop(raw: *mut uv_signal_t) {
    // SAFETY: the caller vouches for the watcher. Its `signum` is 0 unless it is started.
    unsafe {
        if (*raw).signum != 0 {
            os::change_watchers((*raw).signum, || uv_signal_stop(raw));
        }
    }
}
