//! Writing, with at most one request in libuv's hands.

use std::future::poll_fn;
use std::io;
use std::rc::Rc;
use std::task::{Context, Poll};

use safe_uv::kind::{Kind, Tcp};

use crate::io::compat::{Compat, Progress, Sink};
use crate::runtime::budget;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::request;

/// The most that libuv queues at once.
const LONGEST_WRITE: usize = 0x7fff_f000;

/// The sending half of a [`Stream`](crate::Stream). Dropping it alone
/// tells the peer nothing; [`shutdown`](Self::shutdown) does.
#[derive(Debug)]
pub struct Writer<K: Kind = Tcp> {
    pub(crate) socket: Rc<safe_uv::Stream<K>>,
    /// Where the request that libuv holds will report.
    request: Option<Rc<Mailbox<io::Result<()>>>>,
    shut_down: bool,
}

impl<K: Kind> Writer<K> {
    pub(crate) fn new(socket: Rc<safe_uv::Stream<K>>) -> Self {
        Self {
            socket,
            request: None,
            shut_down: false,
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
    /// If you drop the future, the shutdown may or may not take place. You may call this again.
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
    fn start_write(&mut self, bytes: &[u8]) -> io::Result<Progress> {
        if let count @ 1.. = self.socket.try_write(bytes)? {
            return Ok(Progress::Written(count));
        }
        let (outbox, inbox) = Mailbox::pair();
        let done = move |_: &_, _: &_, result| outbox.deliver(result);
        #[cfg(unix)]
        let progress = self
            .socket
            .wait_for_room(done)
            .map(|()| Progress::Queued(0));
        #[cfg(windows)]
        let progress = Progress::queue(bytes, |copy| self.socket.write(copy, done));
        progress.inspect(|_| self.request = Some(inbox))
    }

    fn start_shutdown(&mut self) -> io::Result<()> {
        if !self.shut_down {
            let (outbox, inbox) = Mailbox::pair();
            self.socket
                .shutdown(move |_, _, result| outbox.deliver(result))?;
            (self.request, self.shut_down) = (Some(inbox), true);
        }
        Ok(())
    }

    #[inline]
    fn poll_finish(&mut self, context: &mut Context) -> Poll<io::Result<()>> {
        let result = request::poll_finish(&mut self.request, context);
        self.shut_down &= !matches!(result, Poll::Ready(Err(_)));
        result
    }
}
