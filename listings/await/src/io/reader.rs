//! Reading, with no buffer for a connection that is idle.

use std::cell::Cell;
use std::future::poll_fn;
use std::ops::Deref;
use std::rc::Rc;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use safe_uv::kind::{Kind, Tcp};

use crate::io::compat::{Compat, Source};
use crate::runtime::budget;
use crate::runtime::mailbox::{Mailbox, Outbox};

type Read = io::Result<Chunk>;

/// The receiving half of a [`Stream`](crate::Stream).
#[derive(Debug)]
pub struct Reader<K: Kind = Tcp> {
    socket: Rc<safe_uv::Stream<K>>,
    inbox: Rc<Mailbox<Read>>,
    started: bool,
}

impl<K: Kind> Reader<K> {
    pub(crate) fn new(socket: Rc<safe_uv::Stream<K>>) -> Self {
        Self {
            socket,
            inbox: Mailbox::pair().1,
            started: false,
        }
    }

    /// Waits for some bytes, or for `None` at the end. A terminal may give more after that.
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

impl<K: Kind> Source for Reader<K> {
    // ANCHOR: read
    fn poll_chunk(&mut self, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
        if !self.started {
            let outbox = Outbox(Rc::clone(&self.inbox));
            self.socket
                .start_reading(move |_, socket, bytes| on_read(&outbox, socket, bytes))?;
            self.started = true;
        } else if !self.inbox.is_full() {
            self.socket.resume_reading()?;
        }
        let chunk = ready!(self.inbox.poll_take(context))??;
        Poll::Ready(Ok(Some(chunk).filter(|chunk| !chunk.is_empty())))
    }
    // ANCHOR_END: read
}

// ANCHOR: on_read
fn on_read<K: Kind>(
    outbox: &Outbox<Read>,
    socket: &safe_uv::Stream<K>,
    bytes: io::Result<&mut Vec<u8>>,
) {
    match bytes {
        Ok(buffer) => {
            outbox.deliver(Ok(Chunk(mem::take(buffer))));
            *buffer = SPARE.try_with(Cell::take).unwrap_or_default();
        }
        Err(error) => outbox.deliver(Err(error)),
    }
    if outbox.0.is_full() {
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
