//! A running child: its exit, its signals, and what closing it early leaves.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::ffi::c_int;
use std::io;
use std::process::ExitStatus;
use std::time::Instant;

use libuv_sys2::{
    uv_close_cb, uv_errno_t_UV_ESRCH as UV_ESRCH, uv_handle_t, uv_kill, uv_process_kill,
    uv_process_options_t, uv_process_t, uv_spawn,
};

use crate::process::family::{self, Family, Table};
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, Pipe, os};

/// libuv gives it the same number on Windows.
const SIGKILL: c_int = 9;

type OnExit = Box<dyn FnOnce(&Loop, &Child, ExitStatus)>;

/// A process that [`Command::spawn`](crate::Command::spawn) has started.
///
/// Closing the handle early waits for nothing. The child runs on, unless the command said
/// [`kill_on_drop`](crate::Command::kill_on_drop), and its callback is never called.
/// On Unix a small thread then waits for it, so that it leaves no zombie.
///
/// ```
/// # #[cfg(unix)] {
/// use safe_uv::{Command, Loop};
///
/// let event_loop = Loop::new()?;
/// let child = Command::new("sleep").arg("60").spawn(&event_loop, |_, _, status| {
///     assert!(!status.success());
/// })?;
/// child.kill()?;
/// event_loop.run()?;
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Child(Handle<uv_process_t, Running>);

struct Running {
    /// 0 if the spawn failed. To `kill`, that would mean our own process group.
    id: Cell<c_int>,
    status: Cell<Option<ExitStatus>>,
    /// The child was given a group of its own, which has not been seen to end.
    has_group: Cell<bool>,
    new_group: bool,
    family: Option<Family>,
    kill_on_drop: bool,
    pipes: [Cell<Option<Pipe>>; 3],
    on_exit: Cell<Option<OnExit>>,
}

impl State for Running {
    fn release(&self) {
        self.pipes.iter().for_each(|pipe| pipe.set(None));
        self.on_exit.set(None);
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe { close(handle.cast(), on_close) };
    }
}

common_methods!(Child);

impl Child {
    /// # Safety
    /// The options are valid, and `Stdio::prepare` made their containers.
    pub(crate) unsafe fn spawn(
        event_loop: &Loop,
        mut options: uv_process_options_t,
        pipes: [Option<Pipe>; 3],
        family: Option<Family>,
        kill_on_drop: bool,
        on_exit: OnExit,
    ) -> io::Result<Self> {
        options.exit_cb = Some(Self::on_exit);
        let new_group = options.flags != 0;
        let state = Running {
            id: Cell::new(0),
            status: Cell::new(None),
            has_group: Cell::new(false),
            new_group,
            family,
            kill_on_drop,
            pipes: pipes.map(Cell::new),
            on_exit: Cell::new(None),
        };
        let mut status = 0;
        // SAFETY: a borrowed loop is open. With these containers even a failed
        // spawn leaves the handle in the loop, to be closed like any other.
        let this = Self(unsafe {
            os::before_spawn(event_loop.inner().guest.is_none().then(|| event_loop.raw()));
            Handle::new(event_loop.raw(), state, |l, raw| {
                status = uv_spawn(l, raw, &options);
                0
            })
        }?);
        let state = this.0.state();
        // libuv returns 1 when every entry of `PATH` is too long to try.
        let status = if status > 0 {
            libuv_sys2::uv_errno_t_UV_ENOENT
        } else {
            status
        };
        check(status).inspect_err(|_| state.release())?;
        // SAFETY: the handle is open.
        state.id.set(unsafe { (*this.0.open()?).pid });
        family::enrol(state.family.as_ref(), state.id.get());
        state.has_group.set(new_group && cfg!(unix));
        state.on_exit.set(Some(on_exit));
        Ok(this)
    }

    /// The process id. Once the child has ended, the system may give it to another process.
    pub fn id(&self) -> u32 {
        self.0.state().id.get() as u32
    }

    /// How the child ended, from its callback on.
    pub fn status(&self) -> Option<ExitStatus> {
        self.0.state().status.get()
    }

    /// Takes the pipe to the child's input, if it has one. Close that to end the input.
    pub fn take_stdin(&self) -> Option<Pipe> {
        self.0.state().pipes[0].take()
    }

    /// Takes the pipe from the child's output, if it has one.
    pub fn take_stdout(&self) -> Option<Pipe> {
        self.0.state().pipes[1].take()
    }

    /// Takes the pipe from the child's standard error, if it has one.
    pub fn take_stderr(&self) -> Option<Pipe> {
        self.0.state().pipes[2].take()
    }

    /// Ends the child with `SIGKILL`, as [`signal`](Self::signal) would.
    pub fn kill(&self) -> io::Result<()> {
        self.signal(SIGKILL)
    }

    /// Sends the child a signal, such as `libc::SIGTERM`. If it has ended, this does nothing.
    /// On Windows, `SIGINT` and `SIGTERM` end it at once, with status 1.
    pub fn signal(&self, signal: c_int) -> io::Result<()> {
        // SAFETY: the handle is open, and its spawn succeeded.
        match unsafe { uv_process_kill(self.0.open()?, signal) } {
            UV_ESRCH => Ok(()),
            status => check(status),
        }
    }

    /// Sends a signal to every process in the child's group, even after the child itself has
    /// ended. To reach those that have left the group, see
    /// [`track_descendants`](crate::Command::track_descendants). On Windows this reaches only the child.
    ///
    /// # Errors
    /// `InvalidInput` unless the command said that or [`new_group`](crate::Command::new_group).
    pub fn signal_group(&self, signal: c_int) -> io::Result<()> {
        self.sweep_group(signal, Instant::now()).map(drop)
    }

    /// [`signal_group`](Self::signal_group) and [`group_exists`](Self::group_exists) in one, for
    /// many children at a time: calls that pass the same `asked` share one reading of `/proc`,
    /// made after that time. Signal 0 only asks.
    pub fn sweep_group(&self, signal: c_int, asked: Instant) -> io::Result<bool> {
        self.0.open()?;
        if !self.0.state().new_group {
            let cause = "the child does not lead a process group";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        if cfg!(windows) {
            return self.signal(signal).map(|()| self.status().is_none());
        }
        Ok(self.0.state().signal_all(signal, asked)? || self.status().is_none())
    }

    /// Whether the child, or any process in a group that it was given, is left.
    /// The child counts until its callback. Unless descendants are tracked, so does a zombie.
    /// If `/proc` cannot be read just now, some may be left, so this says yes.
    pub fn group_exists(&self) -> bool {
        let others = self.0.state().signal_all(0, Instant::now()).unwrap_or(true);
        others || self.status().is_none() && !self.is_closed()
    }

    unsafe extern "C" fn on_exit(raw: *mut uv_process_t, code: i64, signal: c_int) {
        let call = |event_loop: &Loop, this: &Self| {
            // libuv still reports a child that was closed by another's callback in the same batch.
            if this.is_closed() {
                return;
            }
            let (state, status) = (this.0.state(), os::exit_status(code, signal));
            state.status.set(Some(status));
            state.signal_group(0);
            if let Some(on_exit) = state.on_exit.take() {
                on_exit(event_loop, this, status);
            }
        };
        // SAFETY: only `spawn` names this function, and it passes a `Child`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}

impl Running {
    /// Signals the group, and then each descendant outside it. Says whether there were any.
    fn signal_all(&self, signal: c_int, asked: Instant) -> io::Result<bool> {
        let Some(family) = &self.family else {
            return check(self.signal_group(signal)).map(|()| self.has_group.get());
        };
        if self.status.get().is_some() && !self.has_group.get() && family.has_died_out() {
            return Ok(false);
        }
        // Look first, while the parents that lead to the descendants are alive.
        let mut table = Table::since(asked.max(family.spawned.get()));
        let mut result = check(self.signal_group(signal));
        let mut done = BTreeSet::new();
        loop {
            let mut more = false;
            for each in family.members(&*table?).iter().filter(|each| !each.ended) {
                if done.insert(each.identity) && each.group != self.id.get() {
                    // SAFETY: this takes no pointers.
                    match unsafe { uv_kill(each.identity.0, signal) } {
                        0 | UV_ESRCH => more = true,
                        status => result = check(status),
                    }
                }
            }
            // One of them may have forked meanwhile. Only `SIGKILL` is sure to put an end to that.
            if !more || signal != SIGKILL {
                return result.map(|()| !done.is_empty());
            }
            table = Table::since(Instant::now());
        }
    }

    /// Signal 0 only finds out whether the group is still there.
    ///
    /// Its number is reserved only while it has members. So a group that has ended is never
    /// signalled again, and a process that has its dead leader's number shows that it has ended.
    fn signal_group(&self, signal: c_int) -> c_int {
        if !self.has_group.get() {
            return 0;
        }
        // SAFETY: this takes no pointers.
        let kill = |id, signal| unsafe { uv_kill(id, signal) };
        let reused = self.status.get().is_some() && kill(self.id.get(), 0) != UV_ESRCH;
        let status = if reused {
            UV_ESRCH
        } else {
            kill(-self.id.get(), signal)
        };
        self.has_group.set(status != UV_ESRCH);
        if status == UV_ESRCH { 0 } else { status }
    }
}

/// # Safety
/// `Child::spawn` made the handle, it is open, and `on_close` is its close callback.
#[cold]
unsafe fn close(raw: *mut uv_process_t, on_close: uv_close_cb) {
    // SAFETY: the caller vouches for both.
    unsafe {
        let state = Handle::<_, Running>::state_of(raw);
        let running = state.id.get() != 0 && state.status.get().is_none();
        if state.kill_on_drop && state.id.get() != 0 {
            let _ = state.signal_all(SIGKILL, Instant::now());
            if running {
                uv_process_kill(raw, SIGKILL);
            }
        }
        os::close_child(raw, on_close, running.then(|| state.id.get()));
    }
}
