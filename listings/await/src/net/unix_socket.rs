//! Sockets whose address is a path.

use std::io;
use std::os::unix::net;
use std::path::Path;
use std::rc::Rc;

use crate::Pipe;
use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

/// A connection on a Unix socket, which to libuv is a pipe. Unix only.
///
/// ```
/// await_uv::block_on(async {
///     let folder = tempfile::tempdir()?;
///     let path = folder.path().join("service.sock");
///     let _listener = await_uv::UnixListener::bind(&path)?;
///     let mut stream = await_uv::UnixStream::connect(&path).await?;
///     stream.write(b"hello").await?;
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
pub type UnixStream = Pipe;

impl UnixStream {
    /// Connects to the Unix socket at `path`. Dropping the future closes the socket. Unix only.
    pub async fn connect(path: impl AsRef<Path>) -> io::Result<Self> {
        budget::spend().await;
        let (outbox, inbox) = Mailbox::pair();
        let socket = safe_uv::UnixStream::connect(
            &executor::current_or_error()?.event_loop,
            path,
            move |_, _, result| outbox.deliver(result),
        )?;
        inbox.take().await??;
        Ok(Self::new(socket))
    }

    /// Takes over a connection, and makes it non-blocking. Unix only.
    pub fn from_std(stream: net::UnixStream) -> io::Result<Self> {
        Self::open(stream)
    }

    /// The address of this end. A pipe that is no socket has none. Unix only.
    pub fn local_addr(&self) -> io::Result<net::SocketAddr> {
        self.0.socket.local_addr()
    }

    /// The address of the other end. Unix only.
    pub fn peer_addr(&self) -> io::Result<net::SocketAddr> {
        self.0.socket.peer_addr()
    }
}

/// A listening Unix socket. Dropping it closes it and removes its own file. Unix only.
///
/// ```
/// use await_uv::{UnixListener, UnixStream, block_on};
///
/// block_on(async {
///     let path = std::env::temp_dir().join(format!("await-uv-{}", std::process::id()));
///     let mut listener = UnixListener::bind(&path)?;
///     let mut client = UnixStream::connect(&path).await?;
///     listener.accept().await?.write(b"hello").await?;
///     assert_eq!(client.read().await?.as_deref(), Some(&b"hello"[..]));
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct UnixListener {
    socket: safe_uv::UnixListener,
    arrival: Rc<Mailbox<()>>,
}

impl UnixListener {
    /// Listens at `path`.
    ///
    /// # Errors
    /// As for [`safe_uv::UnixListener::bind`].
    pub fn bind(path: impl AsRef<Path>) -> io::Result<Self> {
        let (outbox, arrival) = Mailbox::pair();
        let event_loop = &executor::current_or_error()?.event_loop;
        let socket = safe_uv::UnixListener::bind(event_loop, path, move |_, _| outbox.deliver(()))?;
        Ok(Self { socket, arrival })
    }

    /// Takes over a listener, and makes it non-blocking. Dropping this one leaves its file alone.
    pub fn from_std(listener: net::UnixListener) -> io::Result<Self> {
        let (outbox, arrival) = Mailbox::pair();
        let event_loop = &executor::current_or_error()?.event_loop;
        let socket =
            safe_uv::UnixListener::from_std(event_loop, listener, move |_, _| outbox.deliver(()))?;
        Ok(Self { socket, arrival })
    }

    /// The address that the socket is bound to.
    pub fn local_addr(&self) -> io::Result<net::SocketAddr> {
        self.socket.local_addr()
    }

    /// Waits for a connection. Dropping the future loses none.
    pub async fn accept(&mut self) -> io::Result<UnixStream> {
        budget::spend().await;
        self.arrival.take().await?;
        self.socket.accept().map(UnixStream::new)
    }
}

/// It lends a duplicate, which the first call makes and which closes with the socket.
impl std::os::fd::AsFd for UnixListener {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
