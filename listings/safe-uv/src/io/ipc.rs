//! Passing a connection to another process.

use std::ffi::c_int;
use std::io;
use std::os::fd::{BorrowedFd, OwnedFd};

use libuv_sys2::{
    uv_accept, uv_handle_type_UV_TCP as UV_TCP, uv_pipe_pending_count, uv_pipe_pending_type,
    uv_stream_set_blocking, uv_write_t, uv_write2,
};

use crate::io::stream::{Done, buffer, complete};
use crate::kind;
use crate::runtime::error::check;
use crate::runtime::request::Request;
use crate::{Loop, Pipe, TcpStream};

impl Pipe {
    /// Like [`open`](Self::open), for a Unix socket that carries connections as well as bytes.
    /// To reach a child, give it the other end of a pair as its standard input. Unix only.
    ///
    /// ```
    /// use safe_uv::{Loop, Pipe};
    ///
    /// let event_loop = Loop::new()?;
    /// let (ours, _theirs) = std::os::unix::net::UnixStream::pair()?;
    /// let channel = Pipe::open_ipc(&event_loop, ours)?;
    /// channel.start_reading(|_, channel, _| {
    ///     while let Ok(Some(client)) = channel.take_connection() {
    ///         let _ = client.try_write(b"hello");
    ///     }
    /// })?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn open_ipc(event_loop: &Loop, socket: impl Into<OwnedFd>) -> io::Result<Self> {
        Self::adopt(event_loop, socket.into(), true)
    }

    /// [`open_ipc`](Self::open_ipc) on a duplicate of standard input, for such a child.
    pub fn ipc_stdin(event_loop: &Loop) -> io::Result<Self> {
        // SAFETY: as for `io::stdin`, descriptor 0 is open for as long as the process runs.
        let stdin = unsafe { BorrowedFd::borrow_raw(libc::STDIN_FILENO) };
        Self::open_ipc(event_loop, stdin.try_clone_to_owned()?)
    }

    /// Queues one byte with `connection` attached, as [`write`](Self::write) would. This
    /// process's copy is closed when that has succeeded or failed.
    ///
    /// # Errors
    /// `InvalidInput` unless the pipe came from [`open_ipc`](Self::open_ipc).
    pub fn send_connection<F>(&self, connection: TcpStream, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        unsafe extern "C" fn on_sent<F: Done<kind::Pipe>>(request: *mut uv_write_t, status: c_int) {
            // SAFETY: this is the callback of a request that owns a connection and an `F`.
            unsafe {
                let pipe = (*request).handle;
                let (connection, done) = Request::<_, (TcpStream, F)>::finish(request);
                complete(pipe, status, move |event_loop: &Loop, this: &Pipe, sent| {
                    drop(connection);
                    done(event_loop, this, sent);
                });
            }
        }
        connection.stop_reading(); // What arrives from now on is for the other process.
        let (pipe, sent, byte) = (self.raw()?, connection.raw()?, buffer(b"."));
        // SAFETY: both are open, and the byte is static. The request keeps the connection's
        // memory until its callback, and libuv sends no handle that has been closed meanwhile.
        Request::<uv_write_t, _>::submit((connection, done), |request| unsafe {
            uv_write2(request.cast(), pipe, &byte, 1, sent, Some(on_sent::<F>))
        })
    }

    /// Takes a connection that has come with the bytes read so far. One read may bring several.
    ///
    /// # Errors
    /// `InvalidData` if the next descriptor is no TCP socket. It is closed, and you may go on.
    pub fn take_connection(&self) -> io::Result<Option<TcpStream>> {
        let pipe = self.0.open()?;
        // SAFETY: the pipe is open, so its loop is open and is not being dropped.
        unsafe {
            if uv_pipe_pending_count(pipe) == 0 {
                return Ok(None);
            }
            let is_tcp = uv_pipe_pending_type(pipe) == UV_TCP;
            let connection = TcpStream::unconnected((*pipe).loop_)?;
            check(uv_accept(pipe.cast(), connection.raw()?))?;
            if !is_tcp {
                let cause = "received something other than a TCP connection";
                return Err(io::Error::new(io::ErrorKind::InvalidData, cause));
            }
            // It arrives in the sender's mode.
            check(uv_stream_set_blocking(connection.raw()?, 0))?;
            Ok(Some(connection))
        }
    }
}
