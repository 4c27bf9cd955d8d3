use std::cell::Cell;
use std::io::{self, Read};

use libuv_sys2::{uv_async_init, uv_async_t};

use super::worker::{Direction, Reply, Worker, direct};
use crate::Loop;
use crate::runtime::callback::Slot;
use crate::runtime::handle::{Handle, State};

const READ_BUFFER: usize = 64 * 1024;

type OnRead = dyn FnMut(&Loop, &Stdin, io::Result<&mut Vec<u8>>);

/// Standard input, whether it is a terminal, a pipe, a socket, a file or a device.
///
/// A thread does the reading, so the descriptor's flags stay as they are. The handle keeps its
/// loop running while it reads. Closing it waits for nothing, and discards at most one read
/// that had not been delivered. On Windows that may be the next input to come.
/// Do not mix it with `io::stdin()`, which reads ahead.
///
/// ```
/// use safe_uv::{Loop, Stdin};
///
/// let event_loop = Loop::new()?;
/// let input = Stdin::new(&event_loop)?;
/// input.start_reading(|_, _, bytes| match bytes {
///     Ok(bytes) if bytes.is_empty() => println!("the end"),
///     Ok(bytes) => println!("{} bytes", bytes.len()),
///     Err(error) => eprintln!("{error}"),
/// })?;
/// # input.close();
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Stdin(Handle<uv_async_t, Input>);

struct Input {
    worker: Worker,
    unreferenced: Cell<bool>,
    on_read: Slot<OnRead>,
    reading: Cell<bool>,
    /// A reply is on its way.
    asked: Cell<bool>,
    /// A reply that came after the reading had stopped.
    held: Cell<Option<Reply>>,
    spare: Cell<Vec<u8>>,
}

impl State for Input {
    fn release(&self) {
        self.on_read.release();
    }

    fn stop_senders(&self) {
        self.worker.stop();
    }
}

impl Stdin {
    /// Makes a handle that is not reading.
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        event_loop.refuse_guest("the standard streams")?;
        let mut file = direct(0, io::stdin)?;
        let state = Input {
            worker: Worker::default(),
            on_read: Slot::empty(),
            unreferenced: Cell::new(false),
            reading: Cell::new(false),
            asked: Cell::new(false),
            held: Cell::new(None),
            spare: Cell::default(),
        };
        // SAFETY: this is the async handle's init function, a borrowed loop
        // is open, and `stop_senders` stops the worker.
        unsafe {
            let init = |l, raw| uv_async_init(l, raw, Some(Self::on_wake));
            let handle = Handle::new(event_loop.raw(), state, init)?;
            handle.set_referenced(false);
            handle
                .state()
                .worker
                .start(handle.open()?, move |gate, mut bytes| {
                    bytes.resize(READ_BUFFER, 0);
                    let count =
                        gate.call(&mut file, Direction::In, |file| file.read(&mut bytes))?;
                    bytes.truncate(count);
                    Ok(bytes)
                })?;
            Ok(Self(handle))
        }
    }

    /// Calls `callback` with whatever arrives. This replaces any earlier callback.
    /// No bytes means the end of the input. That, or an error, stops the reading.
    pub fn start_reading(
        &self,
        callback: impl FnMut(&Loop, &Self, io::Result<&mut Vec<u8>>) + 'static,
    ) -> io::Result<()> {
        self.resume_reading()?;
        self.0.state().on_read.set(Box::new(callback));
        Ok(())
    }

    /// Stops reading. A read that is under way is kept for when you resume.
    pub fn stop_reading(&self) {
        self.0.state().reading.set(false);
        self.set_busy(false);
    }

    /// Reads again with the latest callback, after [`stop_reading`](Self::stop_reading).
    pub fn resume_reading(&self) -> io::Result<()> {
        self.0.open()?;
        let state = self.0.state();
        state.reading.set(true);
        self.set_busy(true);
        if !state.asked.replace(true) {
            match state.held.take() {
                Some(reply) => state.worker.put_back(reply),
                None => state.worker.request(state.spare.take()),
            }
        }
        Ok(())
    }

    /// Closes the handle now, as dropping it would. Descriptor 0 stays open.
    pub fn close(&self) {
        self.0.close();
    }

    /// Sets whether the handle keeps its loop running while it is busy. At first it does.
    pub fn set_referenced(&self, referenced: bool) {
        let state = self.0.state();
        state.unreferenced.set(!referenced);
        self.set_busy(state.reading.get());
    }

    /// To libuv an async handle is always active.
    fn set_busy(&self, busy: bool) {
        self.0
            .set_referenced(busy && !self.0.state().unreferenced.get());
    }

    /// Whether the handle has been closed, by you or by dropping its loop.
    pub fn is_closed(&self) -> bool {
        self.0.is_closed()
    }

    unsafe extern "C" fn on_wake(raw: *mut uv_async_t) {
        // SAFETY: only `new` names this function, and it passes a `Stdin`'s handle.
        unsafe { Handle::enter(raw, Self, |event_loop, this| this.deliver(event_loop)) };
    }

    fn deliver(&self, event_loop: &Loop) {
        let state = self.0.state();
        let Some(reply) = state.worker.take_replies().pop_front() else {
            return;
        };
        state.asked.set(false);
        if !state.reading.get() || self.is_closed() {
            return state.held.set(Some(reply));
        }
        let mut bytes = Vec::new();
        let result = reply.map(|read| bytes = read);
        if bytes.is_empty() {
            self.stop_reading();
        }
        // Its own guard, since dropping a replaced closure may panic.
        event_loop.guard(|| {
            let result = result.map(|()| &mut bytes);
            state
                .on_read
                .call(event_loop, |f| f(event_loop, self, result));
        });
        state.spare.set(bytes);
        if state.reading.get() {
            let _ = self.resume_reading(); // It fails if the callback has closed the handle.
        }
    }
}

impl std::fmt::Debug for Stdin {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Stdin")
            .field("closed", &self.is_closed())
            .finish()
    }
}
