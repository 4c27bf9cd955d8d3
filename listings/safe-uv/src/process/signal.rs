//! Signals, counted as they come and delivered through an async handle.

use std::any::Any;
use std::cell::Cell;
use std::ffi::c_int;
use std::io;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use libuv_sys2::{
    uv_async_init, uv_async_send, uv_async_t, uv_close, uv_close_cb, uv_handle_t, uv_signal_init,
    uv_signal_start, uv_signal_stop, uv_signal_t,
};

use crate::runtime::callback::Callback;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, os};

/// Calls back, on the loop's thread, when the process receives a signal.
///
/// When a signal's last watcher stops, the signal goes straight back to the action that it
/// had before. It does the same in a forked child, whose signals are its own. No flood of one
/// signal hides another. On Unix that takes a handler other than libuv's, so
/// do not watch the same signal with a raw `uv_signal_t` too.
///
/// On Windows only the console sends signals, such as `SIGINT` for Ctrl-C.
/// `SIGTERM` can be watched there, but never comes.
///
/// ```
/// # #[cfg(unix)] {
/// use safe_uv::{Loop, Signal};
///
/// let event_loop = Loop::new()?;
/// let hangup = Signal::new(&event_loop)?;
/// hangup.start(libc::SIGHUP, |_, hangup| hangup.stop())?;
/// std::process::Command::new("sh").args(["-c", "kill -HUP $PPID"]).status()?;
/// event_loop.run()?;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Signal(Handle<uv_async_t, Watching>);

struct Watching {
    callback: Callback<Signal>,
    /// The signal, while the watcher is started.
    signal: Cell<Option<c_int>>,
    /// What hears that signal, until it is dropped.
    source: Cell<Option<Box<dyn Any>>>,
    undelivered: AtomicUsize,
    referenced: Cell<bool>,
}

impl State for Watching {
    fn release(&self) {
        self.callback.release();
    }

    fn stop_senders(&self) {
        self.signal.set(None);
        self.source.set(None);
        self.undelivered.store(0, SeqCst);
    }
}

common_methods!(Signal, without set_referenced);

impl Signal {
    /// Makes a watcher that is not started. A [guest](Loop::guest) gets `Unsupported`.
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        event_loop.refuse_guest("signals")?;
        let state = Watching {
            callback: Callback::empty(),
            signal: Cell::new(None),
            source: Cell::new(None),
            undelivered: AtomicUsize::new(0),
            referenced: Cell::new(true),
        };
        // SAFETY: this is the async handle's init function, and a borrowed loop is open.
        let handle = unsafe {
            let init = |l, raw| uv_async_init(l, raw, Some(Self::on_wake));
            Handle::new(event_loop.raw(), state, init)
        }?;
        handle.set_referenced(false);
        Ok(Self(handle))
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
            let cause = "a fault cannot be watched";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        let (raw, state) = (self.0.open()?, self.0.state());
        if state.signal.get() != Some(signal) {
            self.stop();
            // SAFETY: the handle is open, and `stop_senders` drops the source.
            state
                .source
                .set(Some(unsafe { source(signal, &state.undelivered, raw) }?));
            state.signal.set(Some(signal));
            self.0.set_referenced(state.referenced.get());
        }
        os::unblock(signal);
        state.callback.set(Box::new(callback));
        Ok(())
    }

    /// Stops watching until the next [`start`](Self::start).
    pub fn stop(&self) {
        self.0.state().stop_senders();
        self.0.set_referenced(false); // To libuv an async handle is always active.
    }

    /// Sets whether the watcher keeps its loop running while it is started. At first it does.
    pub fn set_referenced(&self, referenced: bool) {
        let state = self.0.state();
        state.referenced.set(referenced);
        self.0
            .set_referenced(referenced && state.signal.get().is_some());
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

    /// Makes the process ignore `signal`, for a program that is on its way out. Its watchers hear
    /// no more of it, and dropping them does not bring its earlier action back. Unix only.
    #[cfg(unix)]
    pub fn ignore(signal: c_int) {
        // SAFETY: this installs no handler.
        unsafe { libc::signal(signal, libc::SIG_IGN) };
    }

    /// Whether a key at the terminal could have sent `signal`. If it did, the children
    /// in your process group have had the signal too. On Windows that is so of `SIGINT`.
    pub fn could_be_typed(signal: c_int) -> bool {
        #[cfg(unix)]
        return matches!(signal, libc::SIGINT | libc::SIGQUIT)
            && std::fs::File::open("/dev/tty").is_ok_and(|tty| {
                // SAFETY: neither call takes a pointer.
                unsafe { libc::tcgetpgrp(std::os::fd::AsRawFd::as_raw_fd(&tty)) == libc::getpgrp() }
            });
        #[cfg(windows)]
        return signal == 2;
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

    unsafe extern "C" fn on_wake(raw: *mut uv_async_t) {
        let call = |event_loop: &Loop, this: &Self| {
            let state = this.0.state();
            // Those that come meanwhile wait for the next iteration, and a stop forgets the rest.
            for _ in 0..state.undelivered.load(SeqCst) {
                if state.undelivered.load(SeqCst) == 0 {
                    break;
                }
                state.undelivered.fetch_sub(1, SeqCst);
                // Its own guard, since dropping a replaced closure may panic.
                event_loop.guard(|| state.callback.call(event_loop, |f| f(event_loop, this)));
            }
        };
        // SAFETY: only `new` names this function, and it passes a `Signal`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}

/// Makes something that adds one to `count` and wakes `handle`, for each `signal`.
///
/// # Safety
/// The handle is open. The result is dropped before that closes, and before `count` goes.
unsafe fn source(
    signal: c_int,
    count: &AtomicUsize,
    handle: *mut uv_async_t,
) -> io::Result<Box<dyn Any>> {
    // libuv needs its own handler of `SIGCHLD`, to hear of its children.
    #[cfg(unix)]
    if signal != libc::SIGCHLD {
        // SAFETY: the caller makes the same promise.
        return Ok(Box::new(unsafe {
            os::Catcher::new(signal, count, handle)
        }?));
    }
    // SAFETY: this is the signal's init function, and an open handle has an open loop.
    unsafe {
        let init = |l, raw| uv_signal_init(l, raw);
        let relay = Handle::new(
            (*handle).loop_,
            Relay {
                signal,
                count,
                handle,
            },
            init,
        )?;
        let raw = relay.open()?;
        check(os::change_watchers(signal, || {
            uv_signal_start(raw, Some(Relay::on_signal), signal)
        }))?;
        relay.set_referenced(false);
        Ok(Box::new(relay))
    }
}

/// libuv's own watcher as a source. It must not call the user: on Windows, a watcher
/// that closes in its own callback is freed even if another signal is on its way to it.
struct Relay {
    signal: c_int,
    count: *const AtomicUsize,
    handle: *mut uv_async_t,
}

impl Relay {
    unsafe extern "C" fn on_signal(raw: *mut uv_signal_t, _signal: c_int) {
        // SAFETY: the relay is started, so the caller of `source` still has both.
        unsafe {
            let relay = Handle::<_, Self>::state_of(raw);
            (*relay.count).fetch_add(1, SeqCst);
            uv_async_send(relay.handle);
        }
    }
}

impl State for Relay {
    fn release(&self) {}

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        let raw = handle.cast::<uv_signal_t>();
        // SAFETY: the caller vouches for both.
        unsafe {
            os::change_watchers(Handle::<_, Self>::state_of(raw).signal, || {
                uv_signal_stop(raw)
            });
            uv_close(handle, on_close);
        }
    }
}
