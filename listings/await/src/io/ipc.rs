//! Passing a connection to another process.

use std::io;
use std::os::fd::OwnedFd;
use std::rc::Rc;

use crate::runtime::mailbox::Mailbox;
use crate::runtime::{budget, executor};
use crate::{Pipe, TcpStream};

/// A Unix socket that carries TCP connections. To reach a child, give it the other end of a
/// pair as its standard input. Dropping this tells the other end that no more will come. Unix only.
///
/// ```
/// use await_uv::{IpcPipe, TcpListener, TcpStream, block_on};
///
/// block_on(async {
///     let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
///     let (mut sender, mut receiver) = (IpcPipe::open(ours)?, IpcPipe::open(theirs)?);
///     let mut listener = TcpListener::bind(([127, 0, 0, 1], 0).into())?;
///     let mut client = TcpStream::connect(listener.local_addr()?).await?;
///     sender.send(listener.accept().await?).await?;
///     receiver.recv().await?.expect("a connection").write(b"hello").await?;
///     assert_eq!(client.read().await?.as_deref(), Some(&b"hello"[..]));
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct IpcPipe(Pipe);

impl IpcPipe {
    /// Takes over a Unix stream socket.
    pub fn open(socket: impl Into<OwnedFd>) -> io::Result<Self> {
        let pipe = safe_uv::Pipe::open_ipc(&executor::current_or_error()?.event_loop, socket)?;
        Ok(Self(Pipe::new(pipe)))
    }

    /// Opens the end that a parent has given this process as its standard input.
    pub fn stdin() -> io::Result<Self> {
        let pipe = safe_uv::Pipe::ipc_stdin(&executor::current_or_error()?.event_loop)?;
        Ok(Self(Pipe::new(pipe)))
    }

    /// Waits until the kernel has `connection`, and closes this process's copy. Whatever has been
    /// read from it stays behind. If you drop the future, it is either sent or closed.
    pub async fn send(&mut self, connection: TcpStream) -> io::Result<()> {
        connection.0.socket.stop_reading();
        budget::fair(|context| connection.0.poll_finish(context)).await?;
        let socket = Rc::into_inner(connection.0)
            .expect("it has no halves")
            .socket;
        let (outbox, inbox) = Mailbox::pair();
        let pipe = &self.0.0.socket;
        pipe.send_connection(socket, move |_, _, result| outbox.deliver(result))?;
        inbox.take().await?
    }

    /// Waits for a connection, or for `None` at the end. Dropping the future loses none.
    ///
    /// # Errors
    /// `InvalidData` for a descriptor of another kind, after which you may go on.
    pub async fn recv(&mut self) -> io::Result<Option<TcpStream>> {
        budget::spend().await;
        loop {
            if let Some(connection) = self.0.0.socket.take_connection()? {
                return Ok(Some(TcpStream::new(connection)));
            }
            if self.0.read().await?.is_none() {
                return Ok(None);
            }
        }
    }
}
