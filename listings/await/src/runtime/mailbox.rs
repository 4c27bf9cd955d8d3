//! Where a callback leaves a value for a future.

use std::cell::Cell;
use std::future::poll_fn;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::{fmt, io};

use crate::runtime::executor;
use crate::runtime::waker::Waiter;

/// Room for one value, and for the one future that waits for it.
pub(crate) struct Mailbox<T> {
    value: Cell<Option<T>>,
    waiter: Cell<Option<Waiter>>,
}

/// The callback's share of a mailbox.
pub(crate) struct Outbox<T>(pub Rc<Mailbox<T>>);

impl<T> Outbox<T> {
    pub fn put(&self, value: T) {
        self.0.value.set(Some(value));
        self.0.wake();
    }
}

impl<T> Mailbox<T> {
    pub fn poll_take(self: &Rc<Self>, context: &mut Context) -> Poll<io::Result<T>> {
        if let Some(value) = self.value.take() {
            return Poll::Ready(Ok(value));
        }
        if self.senders() == 0 {
            return Poll::Ready(Err(io::Error::other("the handle is closed")));
        }
        self.waiter.set(Some(Waiter::of(context)));
        Poll::Pending
    }
}

impl<T> Mailbox<T> {
    /// Two shares of an empty mailbox: one to put into, and one to take from.
    pub fn pair() -> (Outbox<T>, Rc<Self>) {
        let mailbox = Rc::new(Self {
            value: Cell::new(None),
            waiter: Cell::new(None),
        });
        (Outbox(Rc::clone(&mailbox)), mailbox)
    }

    /// Waits for the value. It fails if the callback has been dropped, as it is when its loop ends.
    pub fn take(self: &Rc<Self>) -> impl Future<Output = io::Result<T>> {
        poll_fn(|context| self.poll_take(context))
    }

    /// How many callbacks or tasks could still put something in.
    pub fn senders(self: &Rc<Self>) -> usize {
        Rc::strong_count(self) - 1
    }

    pub fn is_full(&self) -> bool {
        let value = self.value.take();
        let full = value.is_some();
        self.value.set(value);
        full
    }

    fn wake(&self) {
        if let Some(waiter) = self.waiter.take() {
            waiter.wake();
        }
    }
}

impl<T> Outbox<T> {
    /// `put` for libuv's callbacks: the task that waits is polled before this returns.
    pub fn deliver(&self, value: T) {
        match executor::try_current() {
            Some(runtime) => runtime.wake_and_poll(|| self.put(value)),
            None => self.put(value),
        }
    }
}

impl<T> Drop for Outbox<T> {
    fn drop(&mut self) {
        if Rc::strong_count(&self.0) == 2 {
            self.0.wake(); // The other share is all that is left.
        }
    }
}

impl<T> fmt::Debug for Mailbox<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.is_full() { "Full" } else { "Empty" })
    }
}
