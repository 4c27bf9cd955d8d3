//! Standard input, output and error.

use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use crate::Chunk;
use crate::io::compat::{Adapted, Compat, Progress, Sink, Source};
use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::{Mailbox, Outbox};
use crate::runtime::request;

/// Standard input, whatever it is, with the promises of [`safe_uv::Stdin`].
///
/// ```
/// use await_uv::{Stdin, Stdout};
///
/// async fn copy() -> std::io::Result<()> {
///     let (mut input, mut output) = (Stdin::new()?, Stdout::new()?);
///     while let Some(bytes) = input.read().await? {
///         output.write(&bytes).await?;
///     }
///     Ok(())
/// }
/// ```
#[derive(Debug)]
pub struct Stdin {
    input: safe_uv::Stdin,
    inbox: Rc<Mailbox<io::Result<Chunk>>>,
    started: bool,
}

impl Stdin {
    /// Makes a handle, which reads only when it is asked to.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            input: safe_uv::Stdin::new(&executor::current_or_error()?.event_loop)?,
            inbox: Mailbox::pair().1,
            started: false,
        })
    }

    /// Waits for some bytes, or for `None` at the end of the input.
    ///
    /// Dropping the future loses nothing: the next read gets what this one would have.
    pub async fn read(&mut self) -> io::Result<Option<Chunk>> {
        budget::spend().await;
        poll_fn(|context| self.poll_chunk(context)).await
    }

    /// Adapts this to the `futures-io` traits.
    pub fn compat(self) -> Compat<Self> {
        Compat::new(self)
    }
}

impl Adapted for Stdin {
    /// The inbox is empty, since reading stops at each chunk.
    fn put_back(&mut self, chunk: Chunk) {
        Outbox(Rc::clone(&self.inbox)).put(Ok(chunk));
    }
}

impl Adapted for Stdout {
    fn put_back(&mut self, _: Chunk) {
        unreachable!("nothing reads from standard output");
    }
}

impl Source for Stdin {
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
        if !mem::replace(&mut self.started, true) {
            let outbox = Outbox(Rc::clone(&self.inbox));
            self.input.start_reading(move |_, input, bytes| {
                input.stop_reading();
                outbox.deliver(bytes.map(|bytes| Chunk(mem::take(bytes))));
            })?;
        } else if !self.inbox.is_full() {
            self.input.resume_reading()?;
        }
        let chunk = ready!(self.inbox.poll_take(context))??;
        Poll::Ready(Ok(Some(chunk).filter(|chunk| !chunk.is_empty())))
    }
}

/// Standard output or standard error, whatever it is, with the promises of [`safe_uv::Stdout`].
/// A reader that has stalled holds up only the task that writes.
///
/// ```
/// await_uv::block_on(async { await_uv::Stdout::new()?.write(b"hello\n").await })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Stdout {
    output: safe_uv::Stdout,
    /// Where the unfinished write will report.
    request: Option<Rc<Mailbox<io::Result<()>>>>,
}

impl Stdout {
    /// Makes a handle for standard output.
    pub fn new() -> io::Result<Self> {
        safe_uv::Stdout::new(&executor::current_or_error()?.event_loop).map(Self::wrap)
    }

    /// Makes a handle for standard error.
    pub fn stderr() -> io::Result<Self> {
        safe_uv::Stdout::stderr(&executor::current_or_error()?.event_loop).map(Self::wrap)
    }

    fn wrap(output: safe_uv::Stdout) -> Self {
        let request = None;
        Self { output, request }
    }

    /// Waits until the kernel has all of `bytes`.
    ///
    /// If you drop the future and keep the handle, either all of the bytes are
    /// written or none are. The next write waits for them, and reports their error.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        budget::spend().await;
        poll_fn(|context| self.poll_finish(context)).await?;
        self.queue(bytes.to_vec())?;
        poll_fn(|context| self.poll_finish(context)).await
    }

    fn queue(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        let (outbox, inbox) = Mailbox::pair();
        self.output
            .write(bytes, move |_, _, result| outbox.deliver(result))?;
        self.request = Some(inbox);
        Ok(())
    }

    /// Adapts this to the `futures-io` traits. Closing that only flushes it.
    pub fn compat(self) -> Compat<Self> {
        Compat::new(self)
    }

    /// Waits until standard output can take a line, as [`safe_uv::Stdout::wait_for_room`]
    /// explains. It blocks, so call it before `block_on`.
    pub fn wait_for_room() {
        safe_uv::Stdout::wait_for_room();
    }
}

impl Sink for Stdout {
    fn start_write(&mut self, bytes: &[u8]) -> io::Result<Progress> {
        Progress::queue(bytes, |copy| self.queue(copy))
    }

    fn start_shutdown(&mut self) -> io::Result<()> {
        Ok(())
    }

    fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        request::poll_finish(&mut self.request, context)
    }
}
