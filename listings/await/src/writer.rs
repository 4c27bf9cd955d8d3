//! Writing, with at most one request in libuv's hands.

use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll, ready};

use safe_uv::kind::{Kind, Tcp};

use crate::budget;
use crate::compat::{Compat, LONGEST_COPY, Sink};
use crate::mailbox::Mailbox;

/// The most that libuv queues at once.
const LONGEST_WRITE: usize = 0x7fff_f000;

/// The sending half of a [`Stream`](crate::Stream). Dropping it alone
/// tells the peer nothing; [`shutdown`](Self::shutdown) does.
#[derive(Debug)]
pub struct Writer<K: Kind = Tcp> {
    pub(crate) socket: Rc<safe_uv::Stream<K>>,
    /// Where the request that libuv holds will report.
    request: Option<Rc<Mailbox<io::Result<()>>>>,
}

impl<K: Kind> Writer<K> {
    pub(crate) fn new(socket: Rc<safe_uv::Stream<K>>) -> Self {
        Self {
            socket,
            request: None,
        }
    }

    /// Waits until the kernel has all of `bytes`. It refuses 2 GB at once, and sends none of it.
    ///
    /// If you drop the future and keep the stream, either all of the bytes are
    /// sent or none are. The next write or shutdown waits for them, and reports their error.
    // ANCHOR: write
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        budget::spend().await;
        if bytes.len() > LONGEST_WRITE {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        self.finish_request().await?;
        let rest = &bytes[self.socket.try_write(bytes)?..];
        if !rest.is_empty() {
            let (outbox, inbox) = Mailbox::pair();
            self.socket
                .write(rest.to_vec(), move |_, _, result| outbox.deliver(result))?;
            self.request = Some(inbox);
        }
        self.finish_request().await
    }
    // ANCHOR_END: write

    pub(crate) fn finish_request(&mut self) -> impl Future<Output = io::Result<()>> {
        poll_fn(|context| self.poll_finish(context))
    }

    /// Tells the peer, after all that was written, that no more will come. Reading goes on.
    /// A pipe that only writes is closed.
    ///
    /// If you drop the future, the shutdown may or may not take place.
    pub async fn shutdown(&mut self) -> io::Result<()> {
        budget::spend().await;
        self.finish_request().await?;
        self.start_shutdown()?;
        self.finish_request().await
    }

    /// Adapts this to the `futures-io` traits.
    pub fn compat(self) -> Compat<Self> {
        Compat::new(self)
    }
}

impl<K: Kind> Sink for Writer<K> {
    fn start_write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.socket.try_write(bytes)?;
        if count > 0 {
            return Ok(count);
        }
        let bytes = &bytes[..bytes.len().min(LONGEST_COPY)];
        let (outbox, inbox) = Mailbox::pair();
        self.socket
            .write(bytes.to_vec(), move |_, _, result| outbox.deliver(result))?;
        self.request = Some(inbox);
        Ok(bytes.len())
    }

    fn start_shutdown(&mut self) -> io::Result<()> {
        let (outbox, inbox) = Mailbox::pair();
        self.socket
            .shutdown(move |_, _, result| outbox.deliver(result))?;
        self.request = Some(inbox);
        Ok(())
    }

    #[inline]
    fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let Some(inbox) = &self.request else {
            return Poll::Ready(Ok(()));
        };
        if self.socket.is_closed() && !inbox.is_full() {
            return Poll::Ready(Err(io::Error::other("the handle is closed")));
        }
        let result = ready!(inbox.poll_take(context));
        self.request = None;
        Poll::Ready(result)
    }
}
