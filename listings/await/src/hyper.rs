//! What hyper 1 needs of a runtime, with the feature `hyper`.
//!
//! A stream's [`Compat`] is hyper's I/O, for a server or a client.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use futures_io::{AsyncBufRead, AsyncWrite};
use hyper::rt;

use crate::{Compat, Sleep, sleep, sleep_until, spawn};

/// Runs hyper's futures as tasks on this thread, so they need not be `Send`. HTTP/2 asks for one.
///
/// ```
/// use hyper::rt::Executor;
///
/// await_uv::block_on(async { await_uv::hyper::Executor.execute(async {}) })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Executor;

impl<F: Future + 'static> rt::Executor<F> for Executor {
    fn execute(&self, future: F) {
        spawn(future);
    }
}

/// Gives hyper its timeouts. Without one, a server waits for ever for a request's headers.
///
/// ```
/// use hyper::rt::Timer;
///
/// await_uv::block_on(await_uv::hyper::Timer.sleep(std::time::Duration::from_millis(5)))?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Timer;

impl rt::Timer for Timer {
    fn sleep(&self, delay: Duration) -> Pin<Box<dyn rt::Sleep>> {
        // hyper counts from this call, and not from the first poll.
        self.sleep_until(sleep(delay).deadline())
    }

    fn sleep_until(&self, deadline: Instant) -> Pin<Box<dyn rt::Sleep>> {
        Box::pin(sleep_until(deadline))
    }

    fn reset(&self, sleep: &mut Pin<Box<dyn rt::Sleep>>, deadline: Instant) {
        match sleep.as_mut().downcast_mut_pin::<Sleep>() {
            Some(mut ours) => ours.reset(deadline),
            None => *sleep = self.sleep_until(deadline),
        }
    }
}

impl rt::Sleep for Sleep {}

impl<T> rt::Read for Compat<T>
where
    Self: AsyncBufRead,
{
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context,
        mut room: rt::ReadBufCursor,
    ) -> Poll<io::Result<()>> {
        let bytes = ready!(self.as_mut().poll_fill_buf(context))?;
        let count = bytes.len().min(room.remaining());
        room.put_slice(&bytes[..count]);
        self.consume(count);
        Poll::Ready(Ok(()))
    }
}

impl<T> rt::Write for Compat<T>
where
    Self: AsyncWrite,
{
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        AsyncWrite::poll_write(self, context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        AsyncWrite::poll_flush(self, context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.poll_close(context)
    }
}
