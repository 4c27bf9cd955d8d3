//! What only a TCP stream can do.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use safe_uv::kind::Tcp;

use crate::runtime::mailbox::Mailbox;
use crate::runtime::{budget, executor};
use crate::{Stream, lookup_host, with_loop};

/// A TCP connection. [`Stream`] says how it reads and writes.
///
/// ```
/// await_uv::block_on(async {
///     let server = std::net::TcpListener::bind("127.0.0.1:0")?;
///     let mut stream = await_uv::TcpStream::connect(server.local_addr()?).await?;
///     stream.write(b"hello").await?;
///     stream.shutdown().await?;
///     assert_eq!(std::io::read_to_string(server.accept()?.0)?, "hello");
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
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

    /// Looks up `host`, and tries each of its addresses in turn. If all fail, the error is the last one's.
    ///
    /// ```
    /// let server = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// let port = server.local_addr()?.port();
    /// await_uv::block_on(await_uv::TcpStream::connect_host("localhost", port))??;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub async fn connect_host(host: &str, port: u16) -> io::Result<Self> {
        let mut result = Err(io::ErrorKind::AddrNotAvailable.into());
        for address in lookup_host(host, port).await? {
            result = Self::connect(address).await;
            if result.is_ok() {
                break;
            }
        }
        result
    }

    /// Takes over a connection, and makes it non-blocking.
    pub fn from_std(stream: std::net::TcpStream) -> io::Result<Self> {
        with_loop(|event_loop| safe_uv::TcpStream::from_std(event_loop, stream)).map(Self::new)
    }

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.0.socket.set_nodelay(nodelay)
    }

    /// After a silence of `idle`, has the kernel ask whether the peer is still there, and
    /// fail the connection if it is not. `None` turns that off.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        self.0.socket.set_keepalive(idle)
    }

    /// Waits for earlier writes, and makes a sender for a [job](crate::spawn_blocking) to use.
    /// Write nothing more until that job has ended. Dropping the future loses nothing.
    pub async fn file_sender(&mut self) -> io::Result<crate::FileSender> {
        budget::fair(|context| self.0.poll_finish(context)).await?;
        self.0.socket.file_sender()
    }

    /// The address of this end.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket.local_addr()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.0.socket.peer_addr()
    }
}
