//! Sockets whose address is a path.

use std::ffi::c_int;
use std::mem::ManuallyDrop;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::MetadataExt;
use std::os::unix::net;
use std::path::{self, Path, PathBuf};
use std::{fs, io};

use libuv_sys2::{
    uv_accept, uv_close_cb, uv_handle_t, uv_listen, uv_pipe_connect2, uv_pipe_init, uv_pipe_open,
    uv_pipe_t, uv_stream_t,
};

use crate::fs::path::to_c;
use crate::io::descriptor::{Duplicate, lends_descriptor};
use crate::net::socket::hand_over;
use crate::runtime::callback::Callback;
use crate::runtime::closing;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State, common_methods};
use crate::{Loop, Pipe, os};

/// A connection on a Unix socket, which to libuv is a pipe. Unix only.
///
/// ```
/// use safe_uv::{Loop, UnixStream};
///
/// let event_loop = Loop::new()?;
/// let _stream = UnixStream::connect(&event_loop, "absent.sock", |_, _, result| {
///     assert_eq!(result.unwrap_err().kind(), std::io::ErrorKind::NotFound);
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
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

    /// Takes over a connection, and makes it non-blocking. Unix only.
    pub fn from_std(event_loop: &Loop, stream: net::UnixStream) -> io::Result<Self> {
        Self::open(event_loop, stream)
    }

    /// The address of this end. A pipe that is no socket has none. Unix only.
    pub fn local_addr(&self) -> io::Result<net::SocketAddr> {
        address_of(&self.0, net::UnixStream::local_addr)
    }

    /// The address of the other end. Unix only.
    pub fn peer_addr(&self) -> io::Result<net::SocketAddr> {
        address_of(&self.0, net::UnixStream::peer_addr)
    }
}

fn address_of<S: State>(
    handle: &Handle<uv_pipe_t, S>,
    get: fn(&net::UnixStream) -> io::Result<net::SocketAddr>,
) -> io::Result<net::SocketAddr> {
    handle.with_socket(|socket| {
        // SAFETY: the socket is open, and this view of it is never dropped.
        get(&ManuallyDrop::new(unsafe {
            net::UnixStream::from_raw_fd(socket.as_raw_fd())
        }))
    })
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
    /// The file that `bind` made. Its path is absolute, since the working directory may change.
    file: Option<(PathBuf, (u64, u64))>,
    duplicate: Duplicate,
}

impl State for Listening {
    fn release(&self) {
        self.callback.release();
    }

    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for the handle.
        let state = unsafe { Handle::<uv_pipe_t, Self>::state_of(handle.cast()) };
        // While the socket is open, no other file can get its number.
        if let Some((path, file)) = &state.file
            && identity(path).is_ok_and(|found| found == *file)
        {
            let _ = fs::remove_file(path);
        }
        // SAFETY: the caller vouches for both.
        unsafe {
            closing::close(handle, on_close);
            state.duplicate.close(handle);
        }
    }
}

fn identity(path: &Path) -> io::Result<(u64, u64)> {
    fs::symlink_metadata(path).map(|found| (found.dev(), found.ino()))
}

common_methods!(UnixListener);
lends_descriptor!(UnixListener);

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
        let file = identity(&absolute)?;
        Self::listen(event_loop, socket, Some((absolute, file)), callback)
    }

    /// Like [`bind`](Self::bind), for a listener that you have inherited or set up yourself.
    /// It becomes non-blocking. Closing it leaves its file alone.
    pub fn from_std(
        event_loop: &Loop,
        listener: net::UnixListener,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        Self::listen(event_loop, listener, None, callback)
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<net::SocketAddr> {
        address_of(&self.0, net::UnixStream::local_addr)
    }

    fn listen(
        event_loop: &Loop,
        socket: net::UnixListener,
        file: Option<(PathBuf, (u64, u64))>,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<Self> {
        let state = Listening {
            callback: Callback::empty(),
            file,
            duplicate: Duplicate::default(),
        };
        state.callback.set(Box::new(callback));
        // SAFETY: this is the pipe's init function, and a borrowed loop and the socket are open.
        unsafe {
            let this = Self(Handle::new(event_loop.raw(), state, |l, raw| {
                uv_pipe_init(l, raw, 0)
            })?);
            let raw = this.0.open()?;
            hand_over(socket, |number| uv_pipe_open(raw, number))?;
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
        // SAFETY: only `listen` names this function, and it passes a `UnixListener`'s handle.
        unsafe { Handle::enter(raw.cast(), Self, call) };
    }
}
