//! What only a TCP stream can do.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use safe_uv::kind::Tcp;

use crate::Stream;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::{budget, executor};

/// A TCP connection. [`Stream`] says how it reads and writes, and [`Compat`](crate::Compat) has an example.
pub type TcpStream = Stream<Tcp>;

impl TcpStream {
    /// Connects to `address`. Dropping the future closes the socket.
    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        budget::spend().await;
        let (outbox, inbox) = Mailbox::pair();
        let socket = safe_uv::TcpStream::connect(
            &executor::current_or_error()?.event_loop,
            address,
            move |_, _, result| outbox.deliver(result),
        )?;
        inbox.take().await??;
        Ok(Self::new(socket))
    }

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.socket.set_nodelay(nodelay)
    }

    /// See [`safe_uv::TcpStream`], which has the same method.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        self.0.socket.set_keepalive(idle)
    }

    /// Waits for earlier writes, and makes a sender for a [job](crate::spawn_blocking) to use.
    /// Write nothing more until that job has ended. Dropping the future loses nothing.
    pub async fn file_sender(&mut self) -> io::Result<crate::FileSender> {
        budget::fair(|context| self.0.poll_finish(context)).await?;
        self.0.socket.file_sender()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket.peer_addr()
    }
}
