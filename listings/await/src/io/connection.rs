//! What a stream and its halves share. An idle one has no buffer, no waker and no request.

use std::cell::Cell;
use std::mem::{self, ManuallyDrop};
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use safe_uv::Loop;
use safe_uv::kind::Kind;

use crate::io::chunk::{self, Chunk};
use crate::io::compat::Progress;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::request::{self, Answer};
use crate::runtime::waker::{TaskId, Waiter};
use crate::runtime::{budget, executor};

/// The most that libuv queues at once.
const LONGEST_WRITE: usize = 0x7fff_f000;

thread_local! {
    /// The chunk that a read callback is offering, with the address of its connection.
    static OFFERED: Cell<(usize, ManuallyDrop<Vec<u8>>)> = const { Cell::new((0, ManuallyDrop::new(Vec::new()))) };
}

pub(crate) struct Connection<K: Kind> {
    pub socket: safe_uv::Stream<K>,
    reader: Cell<Option<TaskId>>,
    rare: Cell<Option<Box<Rare>>>,
}

/// What only some connections ever need.
#[derive(Default)]
struct Rare {
    /// A reader that has a waker of its own.
    reader: Option<Waiter>,
    /// What an adapter has given back, which comes before all else.
    unread: Option<Chunk>,
    /// What came while nobody was waiting.
    held: Option<io::Result<Chunk>>,
    /// Where the one request that libuv may hold will report.
    request: Option<Answer<()>>,
    shut_down: bool,
}

impl<K: Kind> Connection<K> {
    pub fn new(socket: safe_uv::Stream<K>) -> Rc<Self> {
        Rc::new(Self {
            socket,
            reader: Cell::new(None),
            rare: Cell::new(None),
        })
    }

    #[inline]
    fn if_rare<T>(&self, body: impl FnOnce(&mut Rare) -> Option<T>) -> Option<T> {
        let mut rare = self.rare.take()?;
        let result = body(&mut rare);
        self.rare.set(Some(rare));
        result
    }

    fn rare<T>(&self, body: impl FnOnce(&mut Rare) -> T) -> T {
        let mut rare = self.rare.take().unwrap_or_default();
        let result = body(&mut rare);
        self.rare.set(Some(rare));
        result
    }

    #[inline]
    pub fn poll_chunk(self: &Rc<Self>, context: &mut Context) -> Poll<io::Result<Option<Chunk>>> {
        let kept = self.if_rare(|rare| rare.unread.take().map(Ok).or_else(|| rare.held.take()));
        if let Some(read) = kept.or_else(|| take_offered(Rc::as_ptr(self).addr()).map(Ok)) {
            return Poll::Ready(read.map(|chunk| Some(chunk).filter(|chunk| !chunk.is_empty())));
        }
        // Only the read callback has a weak share.
        if Rc::weak_count(self) == 0 {
            let this = Reading(Rc::downgrade(self));
            self.socket
                .start_reading(move |_, _, bytes| Self::on_read(&this, bytes))?;
        } else {
            self.socket.resume_reading()?;
        }
        self.reader.set(TaskId::behind(context));
        if self.reader.get().is_none() {
            self.rare(|rare| rare.reader.replace(Waiter::of(context)));
        }
        Poll::Pending
    }

    pub fn put_back(&self, chunk: Chunk) {
        self.rare(|rare| rare.unread = Some(chunk));
    }

    #[inline]
    fn take_reader(&self) -> Option<Waiter> {
        let other = self.if_rare(|rare| rare.reader.take());
        self.reader.take().map(Waiter::Task).or(other)
    }

    /// It holds no share while tasks run, so that dropping the stream closes it at once.
    fn on_read(Reading(this): &Reading<K>, bytes: io::Result<&mut Vec<u8>>) {
        let (Some(connection), Some(runtime)) = (this.upgrade(), executor::try_current()) else {
            return;
        };
        let reader = connection.take_reader();
        let buffer = match bytes {
            Ok(buffer) => Some(buffer),
            Err(error) => connection
                .rare(|rare| rare.held.replace(Err(error)))
                .and(None),
        };
        drop(connection);
        let poll_reader = || runtime.wake_and_poll(|| reader.into_iter().for_each(Waiter::wake));
        let Some(buffer) = buffer else {
            return poll_reader();
        };
        let address = this.as_ptr().addr();
        OFFERED.replace((address, ManuallyDrop::new(mem::take(buffer))));
        poll_reader();
        if let Some((chunk, connection)) = take_offered(address).zip(this.upgrade()) {
            connection.rare(|rare| rare.held = Some(Ok(chunk)));
            connection.socket.stop_reading();
        }
        *buffer = chunk::spare();
    }

    /// Starts a write, a shutdown or a wait for room.
    fn start(&self, submit: impl FnOnce(Done<K>) -> io::Result<()>) -> io::Result<()> {
        let (outbox, inbox) = Mailbox::pair();
        submit(Box::new(move |_, _, result| outbox.deliver(result)))?;
        self.rare(|rare| rare.request = Some(inbox));
        Ok(())
    }

    /// Waits for the request, if there is one.
    #[inline]
    pub fn poll_finish(&self, context: &mut Context) -> Poll<io::Result<()>> {
        let finish = |rare: &mut Rare| {
            let result = request::poll_finish(&mut rare.request, context);
            rare.shut_down &= !matches!(result, Poll::Ready(Err(_)));
            Some(result)
        };
        self.if_rare(finish).unwrap_or(Poll::Ready(Ok(())))
    }

    /// Gives the kernel what it takes of `bytes`. If that is nothing, starts a request.
    #[inline]
    pub fn start_write(&self, bytes: &[u8]) -> io::Result<Progress> {
        if let count @ 1.. = self.socket.try_write(bytes)? {
            return Ok(Progress::Written(count));
        }
        #[cfg(unix)]
        return self
            .start(|done| self.socket.wait_for_room(done))
            .map(|()| Progress::Queued(0));
        #[cfg(windows)]
        return Progress::queue(bytes, |copy| {
            self.start(|done| self.socket.write(copy, done))
        });
    }

    pub fn start_shutdown(&self) -> io::Result<()> {
        if !self.rare(|rare| rare.shut_down) {
            self.start(|done| self.socket.shutdown(done))?;
            self.rare(|rare| rare.shut_down = true);
        }
        Ok(())
    }

    pub fn shutdown(&self) -> impl Future<Output = io::Result<()>> {
        budget::fair(|context| {
            ready!(self.poll_finish(context))?;
            self.start_shutdown()?;
            self.poll_finish(context)
        })
    }

    #[inline]
    pub fn write<'a>(&'a self, bytes: &'a [u8]) -> impl Future<Output = io::Result<()>> {
        Write {
            connection: self,
            rest: bytes,
            has_begun: false,
            yielded: false,
        }
    }
}

/// The read callback's share. It goes when the socket closes, which a reader must hear of.
struct Reading<K: Kind>(Weak<Connection<K>>);

impl<K: Kind> Drop for Reading<K> {
    fn drop(&mut self) {
        if let Some(reader) = self.0.upgrade().and_then(|it| it.take_reader()) {
            reader.wake();
        }
    }
}

type Done<K> = Box<dyn FnOnce(&Loop, &safe_uv::Stream<K>, io::Result<()>)>;

#[inline]
fn take_offered(address: usize) -> Option<Chunk> {
    let (owner, bytes) = OFFERED.take();
    if owner != address {
        OFFERED.replace((owner, bytes));
        return None;
    }
    Some(Chunk(ManuallyDrop::into_inner(bytes)))
}

/// Writes straight from the caller's bytes. Only if it is dropped half way does it copy the rest.
struct Write<'a, K: Kind> {
    connection: &'a Connection<K>,
    rest: &'a [u8],
    has_begun: bool,
    yielded: bool,
}

impl<K: Kind> Future for Write<'_, K> {
    type Output = io::Result<()>;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        let Self {
            connection,
            rest,
            has_begun,
            yielded,
        } = self.get_mut();
        if rest.len() > LONGEST_WRITE {
            return Poll::Ready(Err(io::ErrorKind::InvalidInput.into()));
        }
        let result = ready!(budget::poll_with(context, yielded, |context| {
            loop {
                ready!(connection.poll_finish(context))?;
                if rest.is_empty() {
                    return Poll::Ready(connection.socket.as_raw().map(drop));
                }
                let (Progress::Written(count) | Progress::Queued(count)) =
                    connection.start_write(rest)?;
                (*rest, *has_begun) = (&rest[count..], *has_begun || count > 0);
                // A write that is cut short has filled the socket.
                #[cfg(unix)]
                if count > 0 && !rest.is_empty() {
                    connection.start(|done| connection.socket.wait_for_room(done))?;
                }
            }
        }));
        *rest = &[];
        Poll::Ready(result)
    }
}

impl<K: Kind> Drop for Write<'_, K> {
    #[inline]
    fn drop(&mut self) {
        if self.has_begun && !self.rest.is_empty() {
            let Self {
                connection, rest, ..
            } = *self;
            // If this is refused, so is the next write.
            _ = connection.start(|done| connection.socket.write(rest.to_vec(), done));
        }
    }
}

impl<K: Kind> fmt::Debug for Connection<K> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.socket.fmt(f)
    }
}
