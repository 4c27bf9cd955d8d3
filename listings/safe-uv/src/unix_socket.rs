//! Sockets whose address is a path.

use std::ffi::c_int;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::SocketAddr;
use std::path::{self, Path};
use std::{fs, io};

use libuv_sys2::{
    UV_PIPE_NO_TRUNCATE, uv_accept, uv_listen, uv_pipe_bind2, uv_pipe_connect2, uv_pipe_init,
    uv_pipe_t, uv_stream_t,
};

use crate::callback::Callback;
use crate::error::check;
use crate::handle::{Handle, common_methods};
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
        let name = name_of(path.as_ref())?;
        let (start, flags) = (name.as_ptr().cast(), UV_PIPE_NO_TRUNCATE as _);
        // SAFETY: a borrowed loop is open, and libuv does not keep the name.
        unsafe {
            Self::unconnected(event_loop.raw())?.start_connect(done, |request, pipe, callback| {
                uv_pipe_connect2(request, pipe, start, name.len(), flags, callback)
            })
        }
    }
}

/// A listening Unix socket. Closing it removes its file. Unix only.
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
pub struct UnixListener(Handle<uv_pipe_t, Callback<UnixListener>>);

common_methods!(UnixListener);

impl UnixListener {
    /// Makes a socket at `path`, and calls `callback` once for each connection,
    /// which you may [`accept`](Self::accept) then or later.
    ///
    /// # Errors
    /// `AddrInUse` if anything is at `path`, even the socket of a server that has crashed.
    /// `InvalidInput` if the path, made absolute, is too long for a socket: about 100 bytes.
    pub fn bind(
        event_loop: &Loop,
        path: impl AsRef<Path>,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        // libuv removes the name as it was given, whatever the working directory is by then.
        let path = path::absolute(path)?;
        let name = name_of(&path)?;
        // libuv reports a missing directory as a lack of permission.
        path.parent().map(fs::metadata).transpose()?;
        // SAFETY: this is the pipe's init function, a borrowed loop is open, and libuv copies the name.
        let this = unsafe {
            let init = |l, raw| uv_pipe_init(l, raw, 0);
            let handle = Handle::new(event_loop.raw(), Callback::empty(), init)?;
            let (raw, flags) = (handle.open()?, UV_PIPE_NO_TRUNCATE as _);
            check(uv_pipe_bind2(raw, name.as_ptr().cast(), name.len(), flags))?;
            check(uv_listen(
                raw.cast(),
                os::BACKLOG,
                Some(Self::on_connection),
            ))?;
            Self(handle)
        };
        this.0.state().set(Box::new(callback));
        Ok(this)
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
            this.0.state().call(event_loop, |f| f(event_loop, this));
        };
        // SAFETY: only `bind` names this function, and it passes a `UnixListener`'s handle.
        unsafe { Handle::enter(raw.cast(), Self, call) };
    }
}

/// libuv refuses a bad path too, but does not say what is wrong with it.
fn name_of(path: &Path) -> io::Result<&[u8]> {
    SocketAddr::from_pathname(path)?;
    Ok(path.as_os_str().as_bytes())
}
