//! Waiting for a descriptor that libuv has no handle type for.

use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use safe_uv::{Poll, Ready};

use crate::runtime::budget;
use crate::runtime::mailbox::Mailbox;
use crate::with_loop;

/// A descriptor to wait for. Unix only.
///
/// It owns the descriptor, as [`safe_uv::Poll`] does. To wait in both
/// directions at once, make a second one from a duplicate.
///
/// ```
/// use std::io::Write;
/// use await_uv::{AsyncFd, block_on};
///
/// let (reader, mut writer) = std::io::pipe()?;
/// writer.write_all(b"ping")?;
/// let count = block_on(async { AsyncFd::new(reader)?.read(&mut [0; 16]).await })??;
/// assert_eq!(count, 4);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct AsyncFd(Poll);

impl AsyncFd {
    /// Takes `descriptor`, as [`safe_uv::Poll::new`] does.
    pub fn new(descriptor: impl Into<OwnedFd>) -> io::Result<Self> {
        with_loop(|event_loop| Poll::new(event_loop, descriptor)).map(Self)
    }

    /// Waits until a read would probably not wait. Dropping the future loses nothing.
    pub async fn readable(&mut self) -> io::Result<()> {
        self.ready(Ready::Readable).await
    }

    /// Waits until a write would probably not wait. Dropping the future loses nothing.
    pub async fn writable(&mut self) -> io::Result<()> {
        self.ready(Ready::Writable).await
    }

    /// Waits for some bytes, and returns how many. If you drop the future, it has read none.
    pub async fn read(&mut self, room: &mut [u8]) -> io::Result<usize> {
        self.retry(Ready::Readable, |mut poll| poll.read(room))
            .await
    }

    /// Writes some of `bytes`, and returns how many. If you drop the future, it has written none.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.retry(Ready::Writable, |mut poll| poll.write(bytes))
            .await
    }

    async fn retry(
        &self,
        wanted: Ready,
        mut attempt: impl FnMut(&Poll) -> io::Result<usize>,
    ) -> io::Result<usize> {
        budget::spend().await;
        loop {
            match attempt(&self.0) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    self.ready(wanted).await?
                }
                result => return result,
            }
        }
    }

    async fn ready(&self, wanted: Ready) -> io::Result<()> {
        budget::spend().await;
        let (outbox, inbox) = Mailbox::pair();
        self.0.start(wanted, move |_, poll, _| {
            poll.stop();
            outbox.deliver(());
        })?;
        inbox.take().await
    }
}

impl AsFd for AsyncFd {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
