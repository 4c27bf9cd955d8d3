//! The adapter for the `futures-io` traits.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures_io::{AsyncBufRead, AsyncRead, AsyncWrite};

use crate::Chunk;
use crate::runtime::budget;

/// What a write has done with the first so many bytes.
#[derive(Debug)]
pub enum Progress {
    /// The kernel has them.
    Written(usize),
    /// A request has a copy of them. With none, it only waits for room.
    Queued(usize),
}

impl Progress {
    pub(crate) fn queue(
        bytes: &[u8],
        write: impl FnOnce(Vec<u8>) -> io::Result<()>,
    ) -> io::Result<Self> {
        let count = bytes.len().min(64 * 1024);
        write(bytes[..count].to_vec()).map(|()| Self::Queued(count))
    }
}

/// What the adapter needs of something that reads.
pub trait Source: Unpin {
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>>;
}

/// What the adapter needs to give something back.
pub trait Adapted {
    /// Makes `chunk` the next thing to be read.
    fn put_back(&mut self, chunk: Chunk);
}

/// What the adapter needs of something that writes. It has one request at a time.
pub trait Sink: Unpin {
    /// Takes some of `bytes`, which is not empty.
    fn start_write(&mut self, bytes: &[u8]) -> io::Result<Progress>;
    fn start_shutdown(&mut self) -> io::Result<()>;
    /// Waits for the request, if there is one.
    fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>>;
}

/// A stream, a half of one, or standard input or output, as [`AsyncRead`], [`AsyncBufRead`] and
/// [`AsyncWrite`]. Each of those has a `compat` method that makes one.
///
/// A write counts only bytes that the kernel has, so dropping this loses none of them. Closing is
/// a `shutdown`, after which reading goes on. On standard output and on Windows, a write that is
/// pending may be under way: if you give it up, its bytes count towards the next that begins with them.
///
/// ```
/// use await_uv::{TcpListener, TcpStream, block_on};
/// use futures::{AsyncReadExt, AsyncWriteExt};
///
/// let text = block_on(async {
///     let mut listener = TcpListener::bind(([127, 0, 0, 1], 0).into())?;
///     let mut client = TcpStream::connect(listener.local_addr()?).await?.compat();
///     client.write_all(b"hello").await?;
///     client.close().await?;
///     let mut text = String::new();
///     listener.accept().await?.compat().read_to_string(&mut text).await?;
///     std::io::Result::Ok(text)
/// })??;
/// assert_eq!(text, "hello");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Compat<T> {
    inner: T,
    /// A chunk that has bytes left, and how many of them have been consumed.
    unread: Option<(Chunk, usize)>,
    /// What has been queued, and not yet reported as written.
    unreported: Vec<u8>,
    read_yielded: bool,
    write_yielded: bool,
}

impl<T> Compat<T> {
    pub(crate) fn new(inner: T) -> Self {
        Self {
            inner,
            unread: None,
            unreported: Vec::new(),
            read_yielded: false,
            write_yielded: false,
        }
    }

    /// What is inside, for its addresses and options.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// Gives back what is inside. Its next read starts with any bytes that this had left over.
    pub fn into_inner(mut self) -> T
    where
        T: Adapted,
    {
        if let Some((mut chunk, consumed)) = self.unread {
            chunk.0.drain(..consumed);
            self.inner.put_back(chunk);
        }
        self.inner
    }
}

impl<T: Source> AsyncBufRead for Compat<T> {
    fn poll_fill_buf(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<&[u8]>> {
        let this = self.get_mut();
        if this.unread.is_none() {
            let poll = |context: &mut Context| this.inner.poll_chunk(context);
            let chunk = ready!(budget::poll_with(context, &mut this.read_yielded, poll))?;
            this.unread = chunk.map(|chunk| (chunk, 0));
        }
        Poll::Ready(Ok(match &this.unread {
            Some((chunk, consumed)) => &chunk[*consumed..],
            None => &[],
        }))
    }

    fn consume(mut self: Pin<&mut Self>, count: usize) {
        self.unread.take_if(|(chunk, consumed)| {
            *consumed += count;
            *consumed >= chunk.len()
        });
    }
}

impl<T: Source> AsyncRead for Compat<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut [u8],
    ) -> Poll<io::Result<usize>> {
        let mut bytes = ready!(self.as_mut().poll_fill_buf(context))?;
        let count = io::Read::read(&mut bytes, buffer)?;
        self.consume(count);
        Poll::Ready(Ok(count))
    }
}

impl<T: Sink> AsyncWrite for Compat<T> {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        loop {
            ready!(self.as_mut().poll_flush(context))?;
            let count = self.unreported.len().min(bytes.len());
            if bytes.is_empty() || count > 0 && self.unreported[..count] == bytes[..count] {
                self.unreported.drain(..count);
                return Poll::Ready(Ok(count));
            }
            self.unreported = Vec::new();
            match self.inner.start_write(bytes)? {
                Progress::Written(count) => return Poll::Ready(Ok(count)),
                Progress::Queued(count) => self.unreported = bytes[..count].to_vec(),
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let this = self.get_mut();
        let poll = |context: &mut Context| this.inner.poll_finish(context);
        let result = ready!(budget::poll_with(context, &mut this.write_yielded, poll));
        Poll::Ready(result.inspect_err(|_| this.unreported.clear()))
    }

    fn poll_close(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_flush(context))?;
        self.inner.start_shutdown()?;
        self.inner.poll_finish(context)
    }
}
