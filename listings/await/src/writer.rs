//! Writing, with at most one request in libuv's hands.

use std::io;
use std::rc::Rc;

use crate::budget;
use crate::mailbox::Mailbox;

/// The most that libuv queues at once.
const LONGEST_WRITE: usize = 0x7fff_f000;

/// The sending half of a [`TcpStream`](crate::TcpStream). Dropping it alone
/// tells the peer nothing; [`shutdown`](Self::shutdown) does.
#[derive(Debug)]
pub struct Writer {
    pub(crate) socket: Rc<safe_uv::TcpStream>,
    /// Where the request that libuv holds will report.
    request: Option<Rc<Mailbox<io::Result<()>>>>,
}

impl Writer {
    pub(crate) fn new(socket: Rc<safe_uv::TcpStream>) -> Self {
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

    async fn finish_request(&mut self) -> io::Result<()> {
        let Some(inbox) = &self.request else {
            return Ok(());
        };
        if self.socket.is_closed() && !inbox.is_full() {
            return Err(io::Error::other("the handle is closed"));
        }
        let result = inbox.take().await;
        self.request = None;
        result
    }

    /// Tells the peer, after all that was written, that no more will come. Reading goes on.
    ///
    /// If you drop the future, the shutdown may or may not take place.
    pub async fn shutdown(&mut self) -> io::Result<()> {
        budget::spend().await;
        self.finish_request().await?;
        let (outbox, inbox) = Mailbox::pair();
        self.socket
            .shutdown(move |_, _, result| outbox.deliver(result))?;
        self.request = Some(inbox);
        self.finish_request().await
    }
}
