//! A stream of any kind, and its two halves.

use std::io;
use std::rc::Rc;
use std::task::{Context, Poll};

use safe_uv::kind::{Kind, Tcp};

use crate::Chunk;
use crate::io::compat::{Adapted, Compat, Progress, Sink, Source};
use crate::io::connection::Connection;
use crate::runtime::budget;

/// What a [`TcpStream`](crate::TcpStream), a [`Pipe`](crate::Pipe) and a terminal have in common.
/// Dropping it closes it, and loses nothing that a write has reported as written.
///
/// ```
/// use await_uv::{Stream, kind::Kind};
///
/// async fn echo<K: Kind>(mut stream: Stream<K>) -> std::io::Result<()> {
///     while let Some(bytes) = stream.read().await? {
///         stream.write(&bytes).await?;
///     }
///     stream.shutdown().await
/// }
/// ```
#[derive(Debug)]
pub struct Stream<K: Kind>(pub(crate) Rc<Connection<K>>);

/// The receiving half of a [`Stream`].
///
/// ```
/// use await_uv::{Reader, Writer};
///
/// /// One direction of a proxy.
/// async fn forward(mut from: Reader, mut to: Writer) -> std::io::Result<()> {
///     while let Some(bytes) = from.read().await? {
///         to.write(&bytes).await?;
///     }
///     to.shutdown().await
/// }
/// ```
#[derive(Debug)]
pub struct Reader<K: Kind = Tcp>(Rc<Connection<K>>);

/// The sending half of a [`Stream`]. Dropping it alone
/// tells the peer nothing; [`shutdown`](Self::shutdown) does.
///
/// ```
/// async fn ask(stream: await_uv::TcpStream) -> std::io::Result<await_uv::Reader> {
///     let (reader, mut writer) = stream.split();
///     writer.write(b"a question").await?;
///     writer.shutdown().await.map(|()| reader)
/// }
/// ```
#[derive(Debug)]
pub struct Writer<K: Kind = Tcp>(Rc<Connection<K>>);

impl<K: Kind> Stream<K> {
    pub(crate) fn new(socket: safe_uv::Stream<K>) -> Self {
        Self(Connection::new(socket))
    }

    /// Two halves that can wait at the same time. The socket closes when both have been dropped.
    pub fn split(self) -> (Reader<K>, Writer<K>) {
        (Reader(Rc::clone(&self.0)), Writer(self.0))
    }
}

macro_rules! reads {
    ($($name:ident),*) => {$(
        impl<K: Kind> $name<K> {
            /// Waits for some bytes, or for `None` at the end. A terminal may give more after that.
            ///
            /// Dropping the future loses nothing: the next read gets what this one would have.
            #[inline]
            pub fn read(&mut self) -> impl Future<Output = io::Result<Option<Chunk>>> {
                budget::fair(|context| self.0.poll_chunk(context))
            }
        }

        impl<K: Kind> Source for $name<K> {
            fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
                self.0.poll_chunk(context)
            }
        }
    )*};
}
reads!(Stream, Reader);

macro_rules! writes {
    ($($name:ident),*) => {$(
        impl<K: Kind> $name<K> {
            /// Waits until the kernel has all of `bytes`. It refuses 2 GB at once, and sends none of it.
            ///
            /// If you drop the future and keep the stream, either all of the bytes are sent
            /// or none are. The next write or shutdown waits for them, and reports their error.
            #[inline]
            pub fn write<'a>(&'a mut self, bytes: &'a [u8]) -> impl Future<Output = io::Result<()>> {
                self.0.write(bytes)
            }

            /// Tells the peer, after all that was written, that no more will come. Reading goes on.
            /// A pipe that only writes is closed.
            ///
            /// If you drop the future, the shutdown may or may not take place. You may call this again.
            pub fn shutdown(&mut self) -> impl Future<Output = io::Result<()>> {
                self.0.shutdown()
            }
        }

        impl<K: Kind> Sink for $name<K> {
            fn start_write(&mut self, bytes: &[u8]) -> io::Result<Progress> {
                self.0.start_write(bytes)
            }

            fn start_shutdown(&mut self) -> io::Result<()> {
                self.0.start_shutdown()
            }

            fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
                self.0.poll_finish(context)
            }
        }
    )*};
}
writes!(Stream, Writer);

macro_rules! adapts {
    ($($name:ident),*) => {$(
        impl<K: Kind> $name<K> {
            /// Adapts this to the `futures-io` traits.
            pub fn compat(self) -> Compat<Self> {
                Compat::new(self)
            }
        }

        impl<K: Kind> Adapted for $name<K> {
            fn put_back(&mut self, chunk: Chunk) {
                self.0.put_back(chunk);
            }
        }

        /// It lends a duplicate, which the first call makes and which closes with the socket.
        #[cfg(unix)]
        impl<K: Kind> std::os::fd::AsFd for $name<K> {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                self.0.socket.as_fd()
            }
        }
    )*};
}
adapts!(Stream, Reader, Writer);
