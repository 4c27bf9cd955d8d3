//! Terminals, and getting them out of raw mode.

use std::cell::Cell;
use std::ffi::c_int;
use std::io::{self, IsTerminal};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, IntoRawFd};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::{mem, panic, process};

use libuv_sys2::{
    uv_close, uv_close_cb, uv_errno_t_UV_ENOTSOCK as UV_ENOTSOCK, uv_fileno, uv_handle_t,
    uv_stream_t, uv_tty_get_winsize, uv_tty_init,
    uv_tty_mode_t_UV_TTY_MODE_NORMAL as UV_TTY_MODE_NORMAL,
    uv_tty_mode_t_UV_TTY_MODE_RAW as UV_TTY_MODE_RAW, uv_tty_set_mode, uv_tty_t,
};

use crate::kind::sealed::Differences;
use crate::runtime::error::check;
use crate::{Loop, Stream};

/// The kind of a [`Tty`].
///
/// ```
/// fn same(stream: safe_uv::Stream<safe_uv::kind::Tty>) -> safe_uv::Tty {
///     stream
/// }
/// ```
#[derive(Debug, Default)]
pub struct TtyKind {
    /// libuv could not open the terminal again, so it finishes each write before it returns.
    blocks: Cell<bool>,
}

impl Differences for TtyKind {
    type Raw = uv_tty_t;

    unsafe fn close(stream: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe { close(stream.cast(), on_close) };
    }

    unsafe fn after_shutdown(_: *mut uv_stream_t, status: c_int) -> c_int {
        if status == UV_ENOTSOCK { 0 } else { status }
    }

    fn blocks(&self) -> bool {
        self.blocks.get()
    }
}

/// A terminal. [`Stream`] says how it reads, writes and closes. Unix only.
///
/// ```
/// use safe_uv::{Loop, Tty};
///
/// let event_loop = Loop::new()?;
/// match Tty::open(&event_loop, std::io::stdin()) {
///     Ok(terminal) => println!("{:?} columns and rows", terminal.size()?),
///     Err(error) => println!("standard input: {error}"),
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
pub type Tty = Stream<TtyKind>;

impl Tty {
    /// Opens the terminal behind `descriptor`, such as `io::stdin()`, whose own flags stay as they are.
    ///
    /// If it cannot be opened again by name, as the master side of a pseudo-terminal
    /// cannot, writes block the loop.
    ///
    /// # Errors
    /// `InvalidInput` if it is not a terminal.
    pub fn open(event_loop: &Loop, descriptor: impl AsFd) -> io::Result<Self> {
        event_loop.refuse_guest("terminals")?;
        // libuv replaces the descriptor that it is given, so give it a copy.
        let copy = descriptor.as_fd().try_clone_to_owned()?;
        if !copy.is_terminal() {
            return Err(io::Error::new(
                io::ErrorKind::InvalidInput,
                "not a terminal",
            ));
        }
        let number = copy.as_raw_fd();
        // SAFETY: this is the terminal's init function, and the copy and a borrowed loop are open.
        unsafe {
            let flags = libc::fcntl(number, libc::F_GETFL);
            let this = Self::init(event_loop.raw(), |l, raw| uv_tty_init(l, raw, number, 0))?;
            if descriptor_of(this.0.open()?) == number {
                // libuv has kept the copy, which shares its flags with the original.
                libc::fcntl(copy.into_raw_fd(), libc::F_SETFL, flags);
                this.0.state().kind.blocks.set(true);
            }
            Ok(this)
        }
    }

    /// Opens standard input as [`open`](Self::open) does, without
    /// the buffer that `io::stdin()` allocates and never frees.
    pub fn stdin(event_loop: &Loop) -> io::Result<Self> {
        // SAFETY: descriptor 0 stays open, as `io::stdin()` also assumes.
        Self::open(event_loop, unsafe { BorrowedFd::borrow_raw(0) })
    }

    /// In raw mode each key arrives as it is pressed, unechoed, and Ctrl-C is only the byte 3.
    ///
    /// The terminal gets its settings back when the handle closes, as it does when a panic
    /// unwinds, and at `process::exit`. A signal that kills the process skips
    /// both, so catch those that you expect with a [`Signal`](crate::Signal).
    ///
    /// # Errors
    /// `ResourceBusy` while another handle is in raw mode.
    pub fn set_raw_mode(&self, raw_mode: bool) -> io::Result<()> {
        let raw = self.0.open()?;
        if !raw_mode {
            // SAFETY: the handle is open.
            return unsafe { leave_raw_mode(raw) };
        }
        restore_on_the_way_out();
        let mut saved = saved();
        // SAFETY: the handle is open, and `tcgetattr` fills in `settings`, for which zeroes are valid.
        unsafe {
            let (descriptor, mut settings) = (descriptor_of(raw), mem::zeroed());
            match &*saved {
                Some(saved) if saved.descriptor == descriptor => return Ok(()),
                Some(_) => {
                    let cause = "another handle is in raw mode";
                    return Err(io::Error::new(io::ErrorKind::ResourceBusy, cause));
                }
                None => {}
            }
            if libc::tcgetattr(descriptor, &mut settings) != 0 {
                return Err(io::Error::last_os_error());
            }
            check(uv_tty_set_mode(raw, UV_TTY_MODE_RAW))?;
            *saved = Some(Saved {
                process: process::id(),
                descriptor,
                settings,
            });
        }
        Ok(())
    }

    /// The columns and the rows. Both are 0 if nobody has set them. `SIGWINCH` tells of a change.
    pub fn size(&self) -> io::Result<(u16, u16)> {
        let (mut columns, mut rows) = (0, 0);
        // SAFETY: the handle is open.
        check(unsafe { uv_tty_get_winsize(self.0.open()?, &mut columns, &mut rows) })?;
        Ok((columns as u16, rows as u16))
    }
}

/// What the terminal that is in raw mode goes back to. libuv's own record,
/// for `uv_tty_reset_mode`, stays with the first handle even after that has left raw mode.
struct Saved {
    process: u32,
    descriptor: c_int,
    settings: libc::termios,
}

static SAVED: Mutex<Option<Saved>> = Mutex::new(None);

fn saved() -> MutexGuard<'static, Option<Saved>> {
    SAVED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Covers the ways of ending that run no destructors.
fn restore_on_the_way_out() {
    extern "C" fn restore() {
        // A forked child must leave its parent's terminal alone, and may have the lock for good.
        if let Ok(Some(saved)) = SAVED.try_lock().as_deref()
            && saved.process == process::id()
        {
            // SAFETY: the descriptor is open for as long as it is in `SAVED`.
            unsafe { libc::tcsetattr(saved.descriptor, libc::TCSANOW, &saved.settings) };
        }
    }
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        // SAFETY: `restore` may run on any thread, and needs nothing that exit destroys.
        unsafe { libc::atexit(restore) };
        if cfg!(panic = "abort") {
            let earlier = panic::take_hook();
            panic::set_hook(Box::new(move |info| {
                restore();
                earlier(info);
            }));
        }
    });
}

/// # Safety
/// The handle is open.
unsafe fn leave_raw_mode(raw: *mut uv_tty_t) -> io::Result<()> {
    // SAFETY: the caller vouches for the handle.
    unsafe {
        let mut saved = saved();
        saved.take_if(|saved| saved.descriptor == descriptor_of(raw));
        check(uv_tty_set_mode(raw, UV_TTY_MODE_NORMAL))
    }
}

/// # Safety
/// The handle is open, and `on_close` is its close callback.
#[cold]
unsafe fn close(raw: *mut uv_tty_t, on_close: uv_close_cb) {
    // SAFETY: the caller vouches for both. The descriptor in `SAVED` is open
    // while we hold the lock, and zeroes are valid settings.
    unsafe {
        let _ = leave_raw_mode(raw); // It fails if the terminal has gone.
        // If this handle was ever raw, libuv may put back the settings
        // that it found then, on a terminal that another handle has made raw since.
        let (saved, mut settings) = (saved(), mem::zeroed());
        let other = saved.as_ref().map(|saved| saved.descriptor);
        let other = other.filter(|&other| libc::tcgetattr(other, &mut settings) == 0);
        uv_close(raw.cast(), on_close);
        if let Some(other) = other {
            libc::tcsetattr(other, libc::TCSANOW, &settings);
        }
    }
}

/// # Safety
/// The handle is open.
unsafe fn descriptor_of(raw: *mut uv_tty_t) -> c_int {
    let mut descriptor = -1;
    // SAFETY: the caller vouches for the handle.
    unsafe { uv_fileno(raw.cast(), &mut descriptor) };
    descriptor
}
