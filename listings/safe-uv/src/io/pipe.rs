//! What only a pipe can do.

use std::ffi::c_int;
use std::io;
#[cfg(unix)]
use std::os::fd::{AsRawFd, IntoRawFd, OwnedFd};

use libuv_sys2::{
    uv_errno_t_UV_ENOTSOCK as UV_ENOTSOCK, uv_is_readable, uv_loop_t, uv_pipe_init, uv_pipe_t,
    uv_stream_t,
};

use crate::Stream;
use crate::kind::sealed::Differences;
use crate::runtime::closing::close_if_open;

/// The kind of a [`Pipe`].
///
/// ```
/// fn same(stream: safe_uv::Stream<safe_uv::kind::Pipe>) -> safe_uv::Pipe {
///     stream
/// }
/// ```
#[derive(Debug, Default)]
pub struct PipeKind(());

impl Differences for PipeKind {
    type Raw = uv_pipe_t;

    /// A pipe's true end may come without a read too, so always reading again would never finish.
    #[cfg(unix)]
    unsafe fn may_hold_bytes(stream: *mut uv_stream_t) -> bool {
        let (mut descriptor, mut waiting): (c_int, c_int) = (-1, 0);
        // SAFETY: the stream is open, and each call writes one `int`.
        unsafe {
            libuv_sys2::uv_fileno(stream.cast(), &mut descriptor);
            libc::ioctl(descriptor, libc::FIONREAD, &mut waiting);
        }
        waiting > 0
    }

    unsafe fn after_shutdown(stream: *mut uv_stream_t, status: c_int) -> c_int {
        let status = if status == UV_ENOTSOCK { 0 } else { status };
        // SAFETY: a `Handle` made the stream, and its close callback has not come.
        unsafe {
            if status == 0 && uv_is_readable(stream) == 0 {
                close_if_open(stream.cast());
            }
        }
        status
    }
}

/// One end of a pipe, such as a [`Child`](crate::Child)'s, or a connection on a Unix socket.
/// [`Stream`] says how it reads, writes and closes.
///
/// ```
/// # #[cfg(unix)] {
/// use safe_uv::{Loop, Pipe};
///
/// let event_loop = Loop::new()?;
/// let (reader, writer) = std::io::pipe()?;
/// let pipe = Pipe::open(&event_loop, writer)?;
/// pipe.write(b"hello".to_vec(), |_, pipe, _| pipe.close())?;
/// event_loop.run()?;
/// assert_eq!(std::io::read_to_string(reader)?, "hello");
/// # }
/// # Ok::<(), std::io::Error>(())
/// ```
pub type Pipe = Stream<PipeKind>;

impl Pipe {
    /// Takes over a pipe, named or not, or a Unix stream socket. Unix only.
    ///
    /// This makes it non-blocking for everyone who shares it. For descriptors
    /// 0, 1 and 2, use [`Stdin`](crate::Stdin) and [`Stdout`](crate::Stdout).
    ///
    /// # Errors
    /// `InvalidInput` for anything else, such as a regular file.
    #[cfg(unix)]
    pub fn open(event_loop: &crate::Loop, descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        Self::adopt(event_loop, descriptor.into(), false)
    }

    #[cfg(unix)]
    pub(crate) fn adopt(
        event_loop: &crate::Loop,
        mut descriptor: OwnedFd,
        ipc: bool,
    ) -> io::Result<Self> {
        use libuv_sys2::{uv_guess_handle, uv_handle_type_UV_NAMED_PIPE, uv_pipe_open};

        if descriptor.as_raw_fd() <= 2 {
            descriptor = descriptor.try_clone()?; // libuv would never close the original.
        }
        // SAFETY: the descriptor and a borrowed loop are open.
        unsafe {
            // libuv would take a file too, and abort when epoll refused it.
            if uv_guess_handle(descriptor.as_raw_fd()) != uv_handle_type_UV_NAMED_PIPE {
                let cause = "not a pipe or a Unix stream socket";
                return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
            }
            let this = Self::init(event_loop.raw(), |l, raw| uv_pipe_init(l, raw, ipc.into()))?;
            crate::runtime::error::check(uv_pipe_open(this.0.open()?, descriptor.as_raw_fd()))?;
            let _libuvs = descriptor.into_raw_fd();
            Ok(this)
        }
    }

    /// # Safety
    /// The loop is open and is not being dropped.
    pub(crate) unsafe fn unconnected(event_loop: *mut uv_loop_t) -> io::Result<Self> {
        // SAFETY: this is the pipe's init function, and the caller vouches for the loop.
        unsafe { Self::init(event_loop, |l, raw| uv_pipe_init(l, raw, 0)) }
    }
}
