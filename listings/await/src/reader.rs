//! Reading, with no buffer for a connection that is idle.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use safe_uv::kind::{Kind, Tcp};

use crate::budget;
use crate::compat::{Compat, Source};
use crate::mailbox::Mailbox;

type Inbox = Mailbox<io::Result<Chunk>>;

/// The receiving half of a [`Stream`](crate::Stream).
#[derive(Debug)]
pub struct Reader<K: Kind = Tcp> {
    socket: Rc<safe_uv::Stream<K>>,
    inbox: Rc<Inbox>,
    stage: Stage,
}

#[derive(Debug)]
enum Stage {
    New,
    Started,
    Ended,
}

impl<K: Kind> Reader<K> {
    pub(crate) fn new(socket: Rc<safe_uv::Stream<K>>) -> Self {
        Self {
            socket,
            inbox: Mailbox::pair().0,
            stage: Stage::New,
        }
    }

    /// Waits for some bytes, or for `None` once the peer has finished sending.
    ///
    /// Dropping the future loses nothing: the next read gets what this one would have.
    // ANCHOR: read
    pub async fn read(&mut self) -> io::Result<Option<Chunk>> {
        budget::spend().await;
        match self.stage {
            Stage::New => self.start()?,
            Stage::Started if self.inbox.is_full() => {}
            Stage::Started => self.socket.resume_reading()?,
            Stage::Ended => return Ok(None),
        }
        let chunk = self.inbox.take().await?;
        if chunk.is_empty() {
            self.stage = Stage::Ended;
            return Ok(None);
        }
        Ok(Some(chunk))
    }

    fn start(&mut self) -> io::Result<()> {
        let inbox = Rc::clone(&self.inbox);
        self.socket
            .start_reading(move |_, socket, bytes| on_read(&inbox, socket, bytes))?;
        self.stage = Stage::Started;
        Ok(())
    }
    // ANCHOR_END: read

    /// Adapts this to the `futures-io` traits.
    pub fn compat(self) -> Compat<Self> {
        Compat::new(self)
    }
}

impl<K: Kind> Source for Reader<K> {
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
        match self.stage {
            Stage::New => self.start()?,
            Stage::Started if self.inbox.is_full() => {}
            Stage::Started => self.socket.resume_reading()?,
            Stage::Ended => return Poll::Ready(Ok(None)),
        }
        let chunk = ready!(self.inbox.poll_take(context))?;
        if chunk.is_empty() {
            self.stage = Stage::Ended;
        }
        Poll::Ready(Ok(Some(chunk).filter(|chunk| !chunk.is_empty())))
    }
}

// ANCHOR: on_read
fn on_read<K: Kind>(inbox: &Inbox, socket: &safe_uv::Stream<K>, bytes: io::Result<&mut Vec<u8>>) {
    match bytes {
        Ok(buffer) => {
            inbox.deliver(Ok(Chunk(mem::take(buffer))));
            *buffer = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        Err(error) => inbox.deliver(Err(error)),
    }
    if inbox.is_full() {
        socket.stop_reading();
    }
}
// ANCHOR_END: on_read

/// The bytes of one read. It dereferences to `[u8]`.
///
/// It holds a whole read buffer, however few its bytes, and gives that back to
/// the loop when it is dropped. Copy out what you want to keep.
// ANCHOR: chunk
#[derive(Debug)]
pub struct Chunk(pub(crate) Vec<u8>);

thread_local! {
    /// The buffer of the chunk that was dropped last.
    static SPARE: Cell<Vec<u8>> = const { Cell::new(Vec::new()) };
}

impl Drop for Chunk {
    #[inline]
    fn drop(&mut self) {
        // This fails only as the thread ends, and then the buffer is freed.
        let _ = SPARE.try_with(|spare| spare.set(mem::take(&mut self.0)));
    }
}
// ANCHOR_END: chunk

impl Deref for Chunk {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.0
    }
}
