//! Sockets whose address is a path.

use std::io;
use std::path::Path;
use std::rc::Rc;

use crate::Pipe;
use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

/// A connection on a Unix socket, which to libuv is a pipe. Unix only.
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

    /// Waits for a connection. Dropping the future loses none.
    pub async fn accept(&mut self) -> io::Result<UnixStream> {
        budget::spend().await;
        self.arrival.take().await?;
        self.socket.accept().map(UnixStream::new)
    }
}
