//! Sockets whose address is a path.

use std::ffi::c_int;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use libuv_sys2::{
    uv_accept, uv_close, uv_close_cb, uv_handle_t, uv_listen, uv_pipe_connect2, uv_pipe_init,
    uv_pipe_open, uv_pipe_t, uv_stream_t,
};

use crate::fs::path::to_c;
use crate::runtime::callback::Callback;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, Pipe, os};

/// A connection on a Unix socket, which to libuv is a pipe. Unix only.
pub type UnixStream = Pipe;

impl UnixStream {
    /// Like [`TcpStream::connect`](crate::TcpStream), for the Unix socket at `path`. Unix only.
    /// If the server's backlog is full, `done` gets `WouldBlock`.
    pub fn connect<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<Self>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        // libuv would cut a long path short. 1.46 ignores the length, and looks for the zero byte.
        net::SocketAddr::from_pathname(&path)?;
        let name = to_c(path.as_ref())?;
        // SAFETY: a borrowed loop is open, and libuv does not keep the name.
        unsafe {
            Self::unconnected(event_loop.raw())?.start_connect(done, |request, pipe, callback| {
                uv_pipe_connect2(
                    request,
                    pipe,
                    name.as_ptr(),
                    name.count_bytes(),
                    0,
                    callback,
                )
            })
        }
    }
}

/// A listening Unix socket. Closing it removes its file, unless another has taken the name. Unix only.
///
/// ```
/// use safe_uv::{Loop, UnixListener};
///
/// let path = std::env::temp_dir().join(format!("safe-uv-{}", std::process::id()));
/// let event_loop = Loop::new()?;
/// let _listener = UnixListener::bind(&event_loop, &path, |_, listener| {
///     let client = listener.accept().expect("a connection");
///     client.try_write(b"hello").expect("room");
///     listener.close();
/// })?;
/// let client = std::os::unix::net::UnixStream::connect(&path)?;
/// event_loop.run()?;
/// assert_eq!(std::io::read_to_string(client)?, "hello");
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct UnixListener(Handle<uv_pipe_t, Listening>);

struct Listening {
    callback: Callback<UnixListener>,
    /// Absolute, since the working directory may change.
    path: PathBuf,
    file: (u64, u64),
}

impl State for Listening {
    fn release(&self) {
        self.callback.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for the handle.
        let state = unsafe { Handle::<uv_pipe_t, Self>::state_of(handle.cast()) };
        // While the socket is open, no other file can get its number.
        if identity(&state.path).is_ok_and(|file| file == state.file) {
            let _ = fs::remove_file(&state.path);
        }
        // SAFETY: the caller vouches for both.
        unsafe { uv_close(handle, on_close) };
    }
}

fn identity(path: &Path) -> io::Result<(u64, u64)> {
    fs::symlink_metadata(path).map(|found| (found.dev(), found.ino()))
}

common_methods!(UnixListener);

impl UnixListener {
    /// Makes a socket at `path`, and calls `callback` once for each connection,
    /// which you may [`accept`](Self::accept) then or later.
    ///
    /// # Errors
    /// `AddrInUse` if anything is at `path`, even the socket of a server that has crashed.
    /// `InvalidInput` if the path is too long for a socket: about 100 bytes.
    pub fn bind(
        event_loop: &Loop,
        path: impl AsRef<Path>,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        let absolute = path::absolute(&path)?;
        // If libuv bound the socket, it would remove whatever has the name when it closes.
        let socket = net::UnixListener::bind(path)?;
        let state = Listening {
            callback: Callback::empty(),
            file: identity(&absolute)?,
            path: absolute,
        };
        state.callback.set(Box::new(callback));
        // SAFETY: this is the pipe's init function, and a borrowed loop and the socket are open.
        unsafe {
            let this = Self(Handle::new(event_loop.raw(), state, |l, raw| {
                uv_pipe_init(l, raw, 0)
            })?);
            let raw = this.0.open()?;
            check(uv_pipe_open(raw, socket.as_raw_fd()))?;
            let _libuvs = socket.into_raw_fd();
            check(uv_listen(
                raw.cast(),
                os::BACKLOG,
                Some(Self::on_connection),
            ))?;
            Ok(this)
        }
    }

    /// Takes the waiting connection, or fails with `WouldBlock` if there is none.
    pub fn accept(&self) -> io::Result<UnixStream> {
        let listener = self.0.open()?;
        // SAFETY: the listener is open, so its loop is open and is not being dropped.
        unsafe {
            let stream = Pipe::unconnected((*listener).loop_)?;
            check(uv_accept(listener.cast(), stream.raw()?))?;
            Ok(stream)
        }
    }

    unsafe extern "C" fn on_connection(raw: *mut uv_stream_t, _status: c_int) {
        let call = |event_loop: &Loop, this: &Self| {
            this.0
                .state()
                .callback
                .call(event_loop, |f| f(event_loop, this));
        };
        // SAFETY: only `bind` names this function, and it passes a `UnixListener`'s handle.
        unsafe { Handle::enter(raw.cast(), Self, call) };
    }
}
