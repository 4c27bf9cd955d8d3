use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, Write};

use libuv_sys2::{uv_async_init, uv_async_t};

use super::worker::{Direction, Waitable, Worker, direct};
use crate::Loop;
use crate::runtime::handle::{Handle, State};

type Done = Box<dyn FnOnce(&Loop, &Stdout, io::Result<()>)>;

/// Standard output or standard error, whether it is a terminal, a pipe, a socket, a file or a device.
///
/// A thread does the writing, so the descriptor's flags stay as they are, and a reader that has
/// stalled holds up neither the loop, its drop nor the process's exit. The handle keeps its loop
/// running while a write is unfinished. Closing it abandons those writes, perhaps part of the way
/// through one, and drops their callbacks uncalled.
///
/// Writes keep their order within one handle, so make one and share it. It does not keep order with `println!`.
///
/// ```
/// use safe_uv::{Loop, Stdout};
///
/// let event_loop = Loop::new()?;
/// let output = Stdout::new(&event_loop)?;
/// output.write(b"hello\n".to_vec(), |_, _, result| result.expect("a reader"))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Stdout(Handle<uv_async_t, Output>);

#[derive(Default)]
struct Output {
    worker: Worker,
    unreferenced: Cell<bool>,
    /// The length and the callback of each unfinished write.
    writes: RefCell<VecDeque<(usize, Done)>>,
    queued_bytes: Cell<usize>,
}

impl State for Output {
    fn release(&self) {
        drop(self.writes.take());
    }

    fn stop_senders(&self) {
        self.worker.stop();
    }
}

impl Stdout {
    /// Makes a handle for standard output.
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        Self::with(event_loop, direct(1, io::stdout)?)
    }

    /// Makes a handle for standard error.
    pub fn stderr(event_loop: &Loop) -> io::Result<Self> {
        Self::with(event_loop, direct(2, io::stderr)?)
    }

    fn with<F: Waitable + Write + Send + 'static>(
        event_loop: &Loop,
        mut file: F,
    ) -> io::Result<Self> {
        event_loop.refuse_guest("the standard streams")?;
        // SAFETY: this is the async handle's init function, a borrowed loop
        // is open, and `stop_senders` stops the worker.
        unsafe {
            let init = |l, raw| uv_async_init(l, raw, Some(Self::on_wake));
            let handle = Handle::new(event_loop.raw(), Output::default(), init)?;
            handle.set_referenced(false);
            handle
                .state()
                .worker
                .start(handle.open()?, move |gate, bytes| {
                    let mut rest = &bytes[..];
                    while !rest.is_empty() {
                        let write =
                            |file: &mut F| file.write(rest).and_then(|n| file.flush().map(|()| n));
                        match gate.call(&mut file, Direction::Out, write)? {
                            0 => return Err(io::ErrorKind::WriteZero.into()),
                            count => rest = &rest[count..],
                        }
                    }
                    Ok(Vec::new())
                })?;
            Ok(Self(handle))
        }
    }

    /// Queues `bytes` behind any earlier writes, and calls `done` when the kernel has them all.
    ///
    /// The queue has no bound. While [`queued_bytes`](Self::queued_bytes) is
    /// high, stop producing, and go on from `done`.
    pub fn write<F>(&self, bytes: Vec<u8>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, &Self, io::Result<()>) + 'static,
    {
        self.0.open()?;
        let state = self.0.state();
        state.queued_bytes.update(|queued| queued + bytes.len());
        state
            .writes
            .borrow_mut()
            .push_back((bytes.len(), Box::new(done)));
        state.worker.request(bytes);
        self.set_busy(true);
        Ok(())
    }

    /// How many bytes the unfinished writes hold.
    pub fn queued_bytes(&self) -> usize {
        if self.is_closed() {
            0
        } else {
            self.0.state().queued_bytes.get()
        }
    }

    /// Closes the handle now, as dropping it would. Descriptors 1 and 2 stay open.
    pub fn close(&self) {
        self.0.close();
    }

    /// Sets whether the handle keeps its loop running while it is busy. At first it does.
    pub fn set_referenced(&self, referenced: bool) {
        let state = self.0.state();
        state.unreferenced.set(!referenced);
        self.set_busy(!state.writes.borrow().is_empty());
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

    /// Blocks until standard output has room for a line, for a program that prints one as it
    /// starts and needs no handle. Call it before you catch `SIGINT` and `SIGTERM`: it unblocks
    /// them, so that they can end a wait that would last for ever. On Windows it does nothing.
    pub fn wait_for_room() {
        crate::os::unblock(libc::SIGINT);
        crate::os::unblock(libc::SIGTERM);
        #[cfg(unix)]
        super::worker::wait(libc::STDOUT_FILENO, Direction::Out, -1);
    }

    unsafe extern "C" fn on_wake(raw: *mut uv_async_t) {
        // SAFETY: only `with` names this function, and it passes a `Stdout`'s handle.
        unsafe { Handle::enter(raw, Self, |event_loop, this| this.deliver(event_loop)) };
    }

    fn deliver(&self, event_loop: &Loop) {
        let state = self.0.state();
        let replies = state.worker.take_replies().into_iter();
        for reply in replies.take_while(|_| !self.is_closed()) {
            let (length, done) = state.writes.borrow_mut().pop_front().expect("a write");
            state.queued_bytes.update(|queued| queued - length);
            self.set_busy(!state.writes.borrow().is_empty());
            event_loop.guard(|| done(event_loop, self, reply.map(drop)));
        }
    }
}

impl std::fmt::Debug for Stdout {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Stdout")
            .field("closed", &self.is_closed())
            .finish()
    }
}
