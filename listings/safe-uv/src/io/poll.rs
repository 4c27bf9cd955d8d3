//! Waiting for a descriptor that libuv has no handle type for.

use std::cell::Cell;
use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};

use libuv_sys2::{
    uv_close_cb, uv_handle_t, uv_poll_event_UV_READABLE as UV_READABLE,
    uv_poll_event_UV_WRITABLE as UV_WRITABLE, uv_poll_init, uv_poll_start, uv_poll_stop, uv_poll_t,
};

use crate::Loop;
use crate::io::descriptor::close_but_keep_number;
use crate::runtime::callback::Slot;
use crate::runtime::closing;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};

/// What a [`Poll`] waits for, or what it has found. Unix only.
///
/// ```
/// use safe_uv::Ready;
///
/// fn can_read(found: Ready) -> bool {
///     matches!(found, Ready::Readable | Ready::Both)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ready {
    /// A read would not wait.
    Readable,
    /// A write would not wait.
    Writable,
    /// Either as a thing to wait for, and both as a finding.
    Both,
}

type OnReady = dyn FnMut(&Loop, &Poll, Ready);

struct Polling {
    /// Its number goes with the handle's memory, since `as_fd` may have lent it.
    descriptor: File,
    wanted: Cell<Ready>,
    on_ready: Slot<OnReady>,
}

impl State for Polling {
    fn release(&self) {
        self.on_ready.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both. Once it is closing, libuv has let go of the file.
        unsafe {
            let number = Handle::<uv_poll_t, Self>::state_of(handle.cast())
                .descriptor
                .as_raw_fd();
            closing::close(handle, on_close);
            close_but_keep_number(number, handle);
        }
    }
}

/// Calls back while a descriptor is ready. Unix only.
///
/// It owns the descriptor, so nothing else can close it or poll it. Closing the
/// handle closes the file, as it does for a stream. Use it through
/// `Read`, `Write` or `AsFd`. To keep an object of your own, give this a duplicate.
///
/// ```
/// use std::io::{Read, Write};
/// use safe_uv::{Loop, Poll, Ready};
///
/// let event_loop = Loop::new()?;
/// let (reader, mut writer) = std::io::pipe()?;
/// let poll = Poll::new(&event_loop, reader)?;
/// poll.start(Ready::Readable, |_, mut poll, _| {
///     assert_eq!(poll.read(&mut [0; 16]).unwrap(), 4);
///     poll.stop();
/// })?;
/// writer.write_all(b"ping")?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Poll(Handle<uv_poll_t, Polling>);

common_methods!(Poll);

impl Poll {
    /// Takes `descriptor` and makes it non-blocking, which changes its duplicates too.
    ///
    /// # Errors
    /// If the system cannot poll it, as with a regular file. The descriptor is then closed.
    pub fn new(event_loop: &Loop, descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        let descriptor = File::from(descriptor.into());
        let number = descriptor.as_raw_fd();
        let state = Polling {
            descriptor,
            wanted: Cell::new(Ready::Both),
            on_ready: Slot::empty(),
        };
        // SAFETY: this is the poll's init function, and a borrowed loop is open.
        unsafe {
            Handle::new(event_loop.raw(), state, |l, raw| {
                uv_poll_init(l, raw, number)
            })
        }
        .map(Self)
    }

    /// Calls `callback` in every iteration in which the descriptor is ready as `wanted`.
    /// This replaces any earlier wish and callback.
    ///
    /// An error or a hang-up counts as ready, and the read or write then says which it is.
    /// That may also fail with `WouldBlock`: wait for the next call.
    pub fn start(
        &self,
        wanted: Ready,
        callback: impl FnMut(&Loop, &Self, Ready) + 'static,
    ) -> io::Result<()> {
        self.arm(wanted)?;
        self.0.state().on_ready.set(Box::new(callback));
        Ok(())
    }

    /// Stops the callbacks.
    pub fn stop(&self) {
        if let Ok(poll) = self.0.open() {
            // SAFETY: the handle is open.
            unsafe { uv_poll_stop(poll) };
        }
    }

    fn arm(&self, wanted: Ready) -> io::Result<()> {
        let events = match wanted {
            Ready::Readable => UV_READABLE,
            Ready::Writable => UV_WRITABLE,
            Ready::Both => UV_READABLE | UV_WRITABLE,
        };
        self.0.state().wanted.set(wanted);
        // SAFETY: the handle is open, and so is its descriptor.
        check(unsafe { uv_poll_start(self.0.open()?, events as c_int, Some(Self::on_ready)) })
    }

    unsafe extern "C" fn on_ready(raw: *mut uv_poll_t, status: c_int, events: c_int) {
        let call = |event_loop: &Loop, this: &Self| {
            let state = this.0.state();
            let found = match events as _ {
                // Whatever the descriptor's error is, libuv stops and calls it `EBADF`.
                _ if status < 0 => {
                    this.arm(state.wanted.get())
                        .expect("no other handle has it");
                    state.wanted.get()
                }
                UV_READABLE => Ready::Readable,
                UV_WRITABLE => Ready::Writable,
                _ => state.wanted.get(),
            };
            state
                .on_ready
                .call(event_loop, |f| f(event_loop, this, found));
        };
        // SAFETY: only `arm` names this function, and it passes a `Poll`'s handle.
        unsafe { Handle::enter(raw, Self, call) };
    }
}

impl AsFd for Poll {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.state().descriptor.as_fd()
    }
}

impl Read for &Poll {
    fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.0.open()?;
        (&self.0.state().descriptor).read(room)
    }
}

impl Write for &Poll {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.open()?;
        (&self.0.state().descriptor).write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
