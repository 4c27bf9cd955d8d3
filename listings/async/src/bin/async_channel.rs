//! A bounded channel from any number of threads to a loop, and a logger that uses it.

use std::cell::OnceCell;
use std::io;
use std::mem::zeroed;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::rc::Rc;
use std::thread;

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{check, complain, say};

use self::channel::{Closer, Event, Sender};

pub mod channel {
    use std::io;
    use std::mem::{take, zeroed};
    use std::num::NonZeroUsize;
    use std::sync::mpsc::{SendError, TrySendError};
    use std::sync::{Arc, Condvar, Mutex, MutexGuard};

    use libuv_sys2::{uv_async_init, uv_async_send, uv_async_t, uv_close, uv_handle_t, uv_loop_t};

    use super::check;

    /// What the loop's thread receives.
    pub enum Event<T> {
        Message(T),
        /// Comes once, after every message that was accepted.
        Closed,
    }

    /// Sends from any thread. Dropping the last clone closes the channel.
    pub struct Sender<T>(Arc<Shared<T>>);

    /// Closes the channel from any thread. It does not keep the channel open.
    pub struct Closer<T>(Arc<Shared<T>>);

    struct HandlePtr(*mut uv_async_t);

    // SAFETY: other threads only pass it to `uv_async_send`, which is thread-safe.
    unsafe impl Send for HandlePtr {}

    // ANCHOR: shared
    struct Shared<T> {
        state: Mutex<State<T>>,
        /// Notified when the queue is emptied, and when the channel closes.
        room: Condvar,
        capacity: usize,
    }

    struct State<T> {
        queue: Vec<T>,
        senders: usize,
        /// `None` once the channel is closed.
        handle: Option<HandlePtr>,
    }

    impl<T> State<T> {
        fn wake(&self) {
            if let Some(handle) = &self.handle {
                // SAFETY: a `State` is reached only under its lock, and `on_wake`
                // closes the handle only after it has found `None` here.
                unsafe { uv_async_send(handle.0) };
            }
        }
    }
    // ANCHOR_END: shared

    impl<T> Shared<T> {
        fn lock(&self) -> MutexGuard<'_, State<T>> {
            // No code of the user's runs under the lock, so none can poison it.
            self.state.lock().unwrap()
        }

        // ANCHOR: close
        fn close(&self) {
            let mut state = self.lock();
            state.wake();
            state.handle = None;
            self.room.notify_all();
        }
        // ANCHOR_END: close
    }

    impl<T> Closer<T> {
        /// Refuses further messages. Those already accepted are still delivered.
        pub fn close(&self) {
            self.0.close();
        }
    }

    impl<T> Sender<T> {
        // ANCHOR: send
        /// Waits for room. Gives the message back if the channel is closed.
        /// Never call this on the loop's thread, which is the one that makes room.
        pub fn send(&self, message: T) -> Result<(), SendError<T>> {
            let shared = &*self.0;
            let mut state = shared.lock();
            while state.handle.is_some() && state.queue.len() >= shared.capacity {
                state = shared.room.wait(state).unwrap();
            }
            if state.handle.is_none() {
                return Err(SendError(message));
            }
            state.queue.push(message);
            state.wake();
            Ok(())
        }
        // ANCHOR_END: send

        /// Never waits for room. Gives the message back if the channel is closed or full.
        pub fn try_send(&self, message: T) -> Result<(), TrySendError<T>> {
            let mut state = self.0.lock();
            if state.handle.is_none() {
                return Err(TrySendError::Disconnected(message));
            }
            if state.queue.len() >= self.0.capacity {
                return Err(TrySendError::Full(message));
            }
            state.queue.push(message);
            state.wake();
            Ok(())
        }
    }

    // ANCHOR: count
    impl<T> Clone for Sender<T> {
        fn clone(&self) -> Self {
            self.0.lock().senders += 1;
            Self(Arc::clone(&self.0))
        }
    }

    impl<T> Drop for Sender<T> {
        fn drop(&mut self) {
            let mut state = self.0.lock();
            state.senders -= 1;
            if state.senders == 0 {
                drop(state);
                self.0.close();
            }
        }
    }
    // ANCHOR_END: count

    type OnEvent<T> = dyn Fn(Event<T>, &Closer<T>);

    /// What `data` points to. It never leaves the loop's thread.
    struct Receiver<T> {
        closer: Closer<T>,
        on_event: Box<OnEvent<T>>,
    }

    // ANCHOR: open
    /// Opens a channel whose events go to `on_event` on the loop's thread.
    /// A panic in `on_event` aborts the process.
    ///
    /// # Safety
    /// `event_loop` is open, is run only by this thread, and is not freed before it
    /// has closed. Nothing else, such as a `uv_walk`, closes the channel's handle.
    pub unsafe fn open<T: Send + 'static>(
        event_loop: *mut uv_loop_t,
        capacity: NonZeroUsize,
        on_event: impl Fn(Event<T>, &Closer<T>) + 'static,
    ) -> io::Result<(Sender<T>, Closer<T>)> {
        // ANCHOR_END: open
        // SAFETY: the handle stays where it is until `on_close` frees it. A failed
        // init has not linked it to the loop, so it is freed at once.
        let handle = unsafe {
            let handle = Box::into_raw(Box::new(zeroed::<uv_async_t>()));
            if let Err(error) = check(uv_async_init(event_loop, handle, Some(on_wake::<T>))) {
                drop(Box::from_raw(handle));
                return Err(error);
            }
            handle
        };
        let shared = Arc::new(Shared {
            state: Mutex::new(State {
                queue: Vec::new(),
                senders: 1,
                handle: Some(HandlePtr(handle)),
            }),
            room: Condvar::new(),
            capacity: capacity.get(),
        });
        let receiver = Box::new(Receiver {
            closer: Closer(Arc::clone(&shared)),
            on_event: Box::new(on_event),
        });
        // SAFETY: the handle is live, and no other thread knows of it yet.
        unsafe { (*handle).data = Box::into_raw(receiver).cast() };
        Ok((Sender(Arc::clone(&shared)), Closer(shared)))
    }

    // ANCHOR: on_wake
    unsafe extern "C" fn on_wake<T>(handle: *mut uv_async_t) {
        // SAFETY: `data` points to a `Receiver<T>` until `on_close` frees it.
        let receiver = unsafe { &*(*handle).data.cast::<Receiver<T>>() };
        let shared = &*receiver.closer.0;
        let (batch, closed) = {
            let mut state = shared.lock();
            (take(&mut state.queue), state.handle.is_none())
        };
        shared.room.notify_all();
        for message in batch {
            (receiver.on_event)(Event::Message(message), &receiver.closer);
        }
        if closed {
            // SAFETY: no sender can reach the handle now, and it never calls back again.
            unsafe { uv_close(handle.cast(), Some(on_close::<T>)) };
        }
    }
    // ANCHOR_END: on_wake

    unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
        // SAFETY: both came from `Box::into_raw`, and libuv and the senders are done with them.
        let receiver = unsafe {
            let receiver = Box::from_raw((*handle).data.cast::<Receiver<T>>());
            drop(Box::from_raw(handle.cast::<uv_async_t>()));
            receiver
        };
        (receiver.on_event)(Event::Closed, &receiver.closer);
    }
}

const CAPACITY: NonZeroUsize = NonZeroUsize::new(2).unwrap();

// ANCHOR: logger
fn produce(name: char, log: Sender<String>) {
    for step in 1..=3 {
        if log.send(format!("producer {name}: step {step}")).is_err() {
            return;
        }
    }
}

/// Prints one event. On the first failure, keeps the error and closes the channel.
fn print(event: Event<String>, closer: &Closer<String>, failure: &OnceCell<io::Error>) {
    let line = match &event {
        Event::Message(line) => line,
        Event::Closed => "closed",
    };
    if let Err(error) = say(line) {
        failure.get_or_init(|| error);
        closer.close();
    }
}
// ANCHOR_END: logger

/// # Safety
/// `event_loop` is initialised, belongs to this thread, and is not running.
unsafe fn log_producers(event_loop: *mut uv_loop_t) -> io::Result<()> {
    let failure = Rc::new(OnceCell::new());
    let kept = Rc::clone(&failure);
    let on_event = move |event, closer: &Closer<String>| print(event, closer, &kept);
    // SAFETY: this thread runs the loop below, until the channel has closed its own handle.
    let (log, closer) = unsafe { channel::open(event_loop, CAPACITY, on_event) }?;

    log.try_send("starting".into())
        .expect("a new channel has room");
    let producers = ['a', 'b', 'c'].map(|name| {
        let log = log.clone();
        let producer = thread::Builder::new().spawn(move || produce(name, log));
        producer.inspect_err(|_| closer.close())
    });
    drop(log);

    // SAFETY: the caller vouches for the loop.
    unsafe { uv_run(event_loop, UV_RUN_DEFAULT) };
    for producer in producers {
        producer?
            .join()
            .map_err(|_| io::Error::other("a producer panicked"))?;
    }
    Rc::into_inner(failure)
        .and_then(OnceCell::into_inner)
        .map_or(Ok(()), Err)
}

fn main() -> ExitCode {
    // SAFETY: the loop stays at its heap address until it is closed, or its init has failed.
    let result = unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        let result = check(uv_loop_init(event_loop)).and_then(|()| {
            let result = log_producers(event_loop);
            assert_eq!(uv_loop_close(event_loop), 0);
            result
        });
        drop(Box::from_raw(event_loop));
        result
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format_args!("async_channel: {error}"));
            ExitCode::FAILURE
        }
    }
}
