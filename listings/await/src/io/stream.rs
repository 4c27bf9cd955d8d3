//! A connection, as a reader and a writer on one socket.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use safe_uv::kind::{Kind, Tcp};

use crate::io::compat::{Compat, Progress, Sink, Source};
use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;
use crate::{Chunk, Reader, Writer};

/// What a [`TcpStream`], a [`Pipe`](crate::Pipe) and a terminal have in common.
/// Dropping it closes it, and discards what the kernel has not yet taken.
#[derive(Debug)]
pub struct Stream<K: Kind> {
    reader: Reader<K>,
    pub(crate) writer: Writer<K>,
}

impl<K: Kind> Stream<K> {
    pub(crate) fn new(socket: safe_uv::Stream<K>) -> Self {
        let socket = Rc::new(socket);
        Self {
            reader: Reader::new(Rc::clone(&socket)),
            writer: Writer::new(socket),
        }
    }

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
    pub fn split(self) -> (Reader<K>, Writer<K>) {
        (self.reader, self.writer)
    }

    /// Adapts this to the `futures-io` traits.
    pub fn compat(self) -> Compat<Self> {
        Compat::new(self)
    }
}

impl<K: Kind> Source for Stream<K> {
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
        self.reader.poll_chunk(context)
    }
}

impl<K: Kind> Sink for Stream<K> {
    fn start_write(&mut self, bytes: &[u8]) -> io::Result<Progress> {
        self.writer.start_write(bytes)
    }

    fn start_shutdown(&mut self) -> io::Result<()> {
        self.writer.start_shutdown()
    }

    fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        self.writer.poll_finish(context)
    }
}

/// A TCP connection. [`Stream`] says how it reads and writes, and [`Compat`] has an example.
pub type TcpStream = Stream<Tcp>;

impl TcpStream {
    /// Connects to `address`. Dropping the future closes the socket.
    // ANCHOR: connect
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
    // ANCHOR_END: connect

    /// Sets whether small writes go out at once, without waiting to be joined.
    pub fn set_nodelay(&self, nodelay: bool) -> io::Result<()> {
        self.writer.socket.set_nodelay(nodelay)
    }

    /// See [`safe_uv::TcpStream`], which has the same method.
    pub fn set_keepalive(&self, idle: Option<Duration>) -> io::Result<()> {
        self.writer.socket.set_keepalive(idle)
    }

    /// Waits for earlier writes, and makes a sender for a [job](crate::spawn_blocking) to use.
    /// Write nothing more until that job has ended. Dropping the future loses nothing.
    pub async fn file_sender(&mut self) -> io::Result<crate::FileSender> {
        budget::spend().await;
        self.writer.finish_request().await?;
        self.writer.socket.file_sender()
    }

    /// The address of the other end.
    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.writer.socket.peer_addr()
    }
}
