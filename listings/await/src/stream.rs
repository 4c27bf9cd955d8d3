//! A connection, as a reader and a writer on one socket.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use crate::mailbox::Mailbox;
use crate::{Chunk, Reader, Writer, budget, runtime};

/// A TCP connection. Dropping it closes it, and discards what the kernel has not yet taken.
#[derive(Debug)]
pub struct TcpStream {
    reader: Reader,
    writer: Writer,
}

impl TcpStream {
    pub(crate) fn new(socket: safe_uv::TcpStream) -> Self {
        let socket = Rc::new(socket);
        Self {
            reader: Reader::new(Rc::clone(&socket)),
            writer: Writer::new(socket),
        }
    }

    /// Connects to `address`. Dropping the future closes the socket.
    // ANCHOR: connect
    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        budget::spend().await;
        let (outbox, inbox) = Mailbox::pair();
        let socket = safe_uv::TcpStream::connect(
            &runtime::current().event_loop,
            address,
            move |_, _, result| outbox.deliver(result),
        )?;
        inbox.take().await?;
        Ok(Self::new(socket))
    }
    // ANCHOR_END: connect

    /// See [`Reader::read`].
    pub fn read(&mut self) -> impl Future<Output = io::Result<Option<Chunk>>> {
        self.reader.read()
    }

    /// See [`Writer::write`].
    pub fn write(&mut self, bytes: &[u8]) -> impl Future<Output = io::Result<()>> {
        self.writer.write(bytes)
    }

    /// See [`Writer::shutdown`].
    pub fn shutdown(&mut self) -> impl Future<Output = io::Result<()>> {
        self.writer.shutdown()
    }

    /// Two halves that can wait at the same time. The socket closes when both have been dropped.
    pub fn split(self) -> (Reader, Writer) {
        (self.reader, self.writer)
    }

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.writer.socket.set_nodelay(nodelay)
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.writer.socket.peer_addr()
    }
}
