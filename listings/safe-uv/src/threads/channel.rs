//! Messages from other threads.

use std::sync::mpsc::SendError;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard};
use std::{fmt, io, mem};

use libuv_sys2::{uv_async_init, uv_async_send, uv_async_t};

use crate::Loop;
use crate::runtime::callback::Slot;
use crate::runtime::handle::{Handle, State};

/// Makes a channel whose messages reach `callback` on the loop's thread, in the
/// order in which they were sent. The queue has no bound.
///
/// The receiver keeps the loop running. It closes itself when every sender has
/// been dropped and every message delivered.
pub fn channel<T: Send + 'static>(
    event_loop: &Loop,
    callback: impl FnMut(&Loop, &Receiver<T>, T) + 'static,
) -> io::Result<(Sender<T>, Receiver<T>)> {
    let shared = Arc::new(Shared {
        queue: Mutex::new(Queue {
            messages: Vec::new(),
            senders: 1,
        }),
        waker: RwLock::new(None),
    });
    let state = Inbox {
        shared: Arc::clone(&shared),
        callback: Slot::empty(),
    };
    state.callback.set(Box::new(callback));
    // SAFETY: this is the async handle's init function, and a borrowed loop is open.
    let handle = unsafe {
        Handle::new(event_loop.raw(), state, |l, raw| {
            uv_async_init(l, raw, Some(Receiver::<T>::on_wake))
        })
    }?;
    shared.set_waker(Some(Waker(handle.open()?)));
    Ok((Sender(shared), Receiver(handle)))
}

struct Shared<T> {
    queue: Mutex<Queue<T>>,
    /// `None` once the receiver is closed. It is cleared before `uv_close`.
    /// Its lock is not the queue's, which the loop wants as soon as it is woken.
    waker: RwLock<Option<Waker>>,
}

struct Queue<T> {
    messages: Vec<T>,
    senders: usize,
}

struct Waker(*mut uv_async_t);

// SAFETY: the pointer is used only for `uv_async_send`, which any thread may call.
unsafe impl Send for Waker {}

// SAFETY: as above.
unsafe impl Sync for Waker {}

impl Waker {
    fn wake(&self) {
        // SAFETY: the caller holds the lock, so `stop_senders` has not
        // finished, and the handle and its loop are still open.
        unsafe { uv_async_send(self.0) };
    }
}

impl<T> Shared<T> {
    fn lock(&self) -> MutexGuard<'_, Queue<T>> {
        // No user code runs under the lock, so the queue is never left half changed.
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn waker(&self) -> RwLockReadGuard<'_, Option<Waker>> {
        self.waker.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn set_waker(&self, waker: Option<Waker>) {
        *self.waker.write().unwrap_or_else(PoisonError::into_inner) = waker;
    }
}

/// Sends messages to a loop from any thread. Made by [`channel`].
///
/// ```
/// use safe_uv::{Loop, channel};
///
/// let event_loop = Loop::new()?;
/// let (sender, _receiver) = channel(&event_loop, |_, receiver, word: &str| {
///     println!("{word}");
///     receiver.close();
/// })?;
/// std::thread::spawn(move || sender.send("done"));
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Sender<T>(Arc<Shared<T>>);

impl<T> Sender<T> {
    /// Queues `message` and wakes the loop. A message that is still queued when
    /// the receiver closes is dropped.
    ///
    /// # Errors
    /// Gives the message back if the receiver is closed or its loop is gone.
    pub fn send(&self, message: T) -> Result<(), SendError<T>> {
        let Some(waker) = &*self.0.waker() else {
            return Err(SendError(message));
        };
        self.0.lock().messages.push(message);
        waker.wake();
        Ok(())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        self.0.lock().senders += 1;
        Self(Arc::clone(&self.0))
    }
}

impl<T> Drop for Sender<T> {
    fn drop(&mut self) {
        let mut queue = self.0.lock();
        queue.senders -= 1;
        let was_last = queue.senders == 0;
        drop(queue);
        if was_last {
            self.0.waker().iter().for_each(Waker::wake);
        }
    }
}

impl<T> fmt::Debug for Sender<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Sender").finish_non_exhaustive()
    }
}

type OnMessage<T> = dyn FnMut(&Loop, &Receiver<T>, T);

struct Inbox<T> {
    shared: Arc<Shared<T>>,
    callback: Slot<OnMessage<T>>,
}

impl<T> State for Inbox<T> {
    fn release(&self) {
        let undelivered = mem::take(&mut self.shared.lock().messages);
        self.callback.release();
        drop(undelivered);
    }

    fn stop_senders(&self) {
        self.shared.set_waker(None);
    }
}

/// The loop's end of a [`channel`].
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// let (sender, receiver) = safe_uv::channel(&event_loop, |_, _, n: u32| println!("{n}"))?;
/// receiver.close();
/// assert!(sender.send(1).is_err());
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Receiver<T>(Handle<uv_async_t, Inbox<T>>);

impl<T> Receiver<T> {
    /// Closes the receiver now, as dropping it would. It delivers no more
    /// messages, and every later send fails.
    pub fn close(&self) {
        self.0.close();
    }

    /// Whether the receiver has been closed, by you, by itself or by dropping its loop.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    /// Sets whether the receiver keeps its loop running. At first it does.
    pub fn set_referenced(&self, referenced: bool) {
        self.0.set_referenced(referenced);
    }

    unsafe extern "C" fn on_wake(raw: *mut uv_async_t) {
        // SAFETY: only `channel` names this function, and it passes a `Receiver<T>`'s handle.
        unsafe { Handle::enter(raw, Self, |event_loop, this| this.deliver(event_loop)) };
    }

    fn deliver(&self, event_loop: &Loop) {
        let inbox = self.0.state();
        let (messages, senders) = {
            let mut queue = inbox.shared.lock();
            (mem::take(&mut queue.messages), queue.senders)
        };
        for message in messages.into_iter().take_while(|_| !self.is_closed()) {
            inbox
                .callback
                .call(event_loop, |f| f(event_loop, self, message));
        }
        if senders == 0 {
            self.close();
        }
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Receiver")
            .field("closed", &self.is_closed())
            .finish()
    }
}
