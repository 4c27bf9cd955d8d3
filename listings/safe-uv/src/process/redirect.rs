//! Where a child's standard descriptors lead.

use std::ffi::c_int;
use std::fs::File;
use std::io::{self, PipeReader, PipeWriter};
use std::mem;
#[cfg(unix)]
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd as Owned};
#[cfg(windows)]
use std::os::windows::io::{AsRawHandle, OwnedHandle as Owned};

use libuv_sys2::{uv_stdio_container_t, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD};

use crate::{Loop, Pipe};

/// Where one of a child's standard descriptors leads.
///
/// It can also be made from a file or an end of [`io::pipe`]. The command then keeps that open
/// until it is dropped, so drop the command before you wait for the pipe's end.
///
/// ```
/// use safe_uv::{Command, Stdio};
///
/// let mut command = Command::new("make");
/// command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::inherit());
/// ```
#[derive(Debug)]
pub struct Stdio(Choice);

#[derive(Debug)]
enum Choice {
    Inherit,
    Null,
    Piped,
    Given(Owned),
}

impl Stdio {
    /// The same place as this process's own. On Unix that is put in blocking mode,
    /// as programs expect, unless a handle of the loop has a duplicate of it, or the loop is a host's.
    pub fn inherit() -> Self {
        Self(Choice::Inherit)
    }

    /// Nowhere: an input that is empty, or an output that is thrown away.
    pub fn null() -> Self {
        Self(Choice::Null)
    }

    /// A new pipe, whose other end you take from the child.
    pub fn piped() -> Self {
        Self(Choice::Piped)
    }

    /// Makes what the child's descriptor `slot` needs.
    ///
    /// On Unix the container holds nothing or an open descriptor. With anything else
    /// `uv_spawn` could fail in a way that corrupts the loop's list of handles.
    pub(crate) fn prepare(&self, event_loop: &Loop, slot: c_int) -> io::Result<Prepared> {
        let mut prepared = Prepared {
            // SAFETY: zeroes mean `UV_IGNORE`.
            container: unsafe { mem::zeroed() },
            ours: None,
            lent: None,
            #[cfg(unix)]
            flags: None,
        };
        match &self.0 {
            Choice::Null => {}
            Choice::Inherit => prepared.inherit(slot),
            Choice::Given(given) => prepared.lend(given)?,
            // libuv would make a pair of sockets, on which a child cannot open `/dev/stdout`.
            #[cfg(unix)]
            Choice::Piped => {
                let (reader, writer) = io::pipe()?;
                let (theirs, ours): (Owned, Owned) = match slot {
                    0 => (reader.into(), writer.into()),
                    _ => (writer.into(), reader.into()),
                };
                prepared.lend(&theirs)?;
                prepared.ours = Some(Pipe::open(event_loop, ours)?);
            }
            #[cfg(windows)]
            Choice::Piped => {
                // SAFETY: a borrowed loop is open.
                let ours = unsafe { Pipe::unconnected(event_loop.raw()) }?;
                let direction = match slot {
                    0 => libuv_sys2::uv_stdio_flags_UV_READABLE_PIPE,
                    _ => libuv_sys2::uv_stdio_flags_UV_WRITABLE_PIPE,
                };
                prepared.container.flags = libuv_sys2::uv_stdio_flags_UV_CREATE_PIPE | direction;
                prepared.container.data.stream = ours.raw()?;
                prepared.ours = Some(ours);
            }
        }
        #[cfg(unix)]
        {
            prepared.flags = match &self.0 {
                Choice::Inherit => non_blocking(slot)
                    .filter(|_| event_loop.inner().guest.is_some() || has_handle(event_loop, slot)),
                Choice::Given(given) => non_blocking(given.as_raw_fd()),
                _ => None,
            };
        }
        Ok(prepared)
    }
}

macro_rules! from {
    ($($source:ty),*) => {$(
        impl From<$source> for Stdio {
            fn from(source: $source) -> Self {
                Self(Choice::Given(Owned::from(source)))
            }
        }
    )*};
}
from!(File, PipeReader, PipeWriter, Owned);

/// One descriptor's part of a spawn.
pub(crate) struct Prepared {
    pub container: uv_stdio_container_t,
    pub ours: Option<Pipe>,
    /// A descriptor that is open only for the spawn.
    lent: Option<c_int>,
    /// What to put back. `uv_spawn` clears `O_NONBLOCK`, which all duplicates share.
    #[cfg(unix)]
    flags: Option<c_int>,
}

impl Prepared {
    fn inherit(&mut self, descriptor: c_int) {
        self.container.flags = UV_INHERIT_FD;
        self.container.data.fd = descriptor;
    }

    /// On Unix a copy is above 2. Given a lower one, libuv may change the flags of descriptor 3.
    fn lend(&mut self, original: &Owned) -> io::Result<()> {
        let copy = original.try_clone()?;
        #[cfg(unix)]
        let descriptor = copy.into_raw_fd();
        #[cfg(windows)]
        // SAFETY: the handle is open, and belongs to the descriptor if one is made.
        let descriptor = match unsafe { libc::open_osfhandle(copy.as_raw_handle() as _, 0) } {
            -1 => return Err(io::Error::other("no descriptor is left for the child")),
            descriptor => {
                mem::forget(copy);
                descriptor
            }
        };
        self.lent = Some(descriptor);
        self.inherit(descriptor);
        Ok(())
    }
}

impl Drop for Prepared {
    fn drop(&mut self) {
        #[cfg(unix)]
        if let Some(flags) = self.flags {
            // SAFETY: the container holds a descriptor that is still open.
            unsafe { libc::fcntl(self.container.data.fd, libc::F_SETFL, flags) };
        }
        if let Some(descriptor) = self.lent {
            // SAFETY: `lend` made this descriptor, and nothing else closes it.
            unsafe { libc::close(descriptor) };
        }
    }
}

/// The descriptor's flags, if they include `O_NONBLOCK`.
#[cfg(unix)]
fn non_blocking(descriptor: c_int) -> Option<c_int> {
    // SAFETY: this takes no pointers.
    let flags = unsafe { libc::fcntl(descriptor, libc::F_GETFL) };
    (flags > 0 && flags & libc::O_NONBLOCK != 0).then_some(flags)
}

/// Whether a handle of the loop leads to the same file as `descriptor`.
#[cfg(unix)]
fn has_handle(event_loop: &Loop, descriptor: c_int) -> bool {
    unsafe extern "C" fn list(handle: *mut libuv_sys2::uv_handle_t, all: *mut std::ffi::c_void) {
        let mut descriptor = -1;
        // SAFETY: the handle is in the loop's list, and `has_handle` lends its vector.
        unsafe {
            libuv_sys2::uv_fileno(handle, &mut descriptor);
            (*all.cast::<Vec<c_int>>()).push(descriptor);
        }
    }
    // SAFETY: `fstat` only fills in `found`, for which zeroes are valid.
    let file = |descriptor| unsafe {
        let mut found: libc::stat = mem::zeroed();
        (libc::fstat(descriptor, &mut found) == 0).then_some((found.st_dev, found.st_ino))
    };
    let (mut all, wanted) = (Vec::<c_int>::new(), file(descriptor));
    // SAFETY: a borrowed loop is open, and the walk ends before `all` is used again.
    unsafe { libuv_sys2::uv_walk(event_loop.raw(), Some(list), (&raw mut all).cast()) };
    all.into_iter().any(|each| file(each) == wanted)
}
