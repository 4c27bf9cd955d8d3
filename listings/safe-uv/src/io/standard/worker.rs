//! A thread that makes blocking calls for a handle, and is never waited for while it is in one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::{self, ErrorKind};
#[cfg(unix)]
use std::os::fd::{AsRawFd, BorrowedFd};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle};

use libuv_sys2::{uv_async_send, uv_async_t};

/// The buffer of a request, back from the thread.
pub(super) type Reply = io::Result<Vec<u8>>;

/// The loop's side.
#[derive(Default)]
pub(super) struct Worker {
    shared: Arc<Shared>,
    requests: RefCell<Option<mpsc::Sender<Vec<u8>>>>,
    /// Closing this ends the thread's wait for its descriptor.
    alarm: Cell<Option<io::PipeWriter>>,
    thread: Cell<Option<JoinHandle<()>>>,
}

#[derive(Default)]
struct Shared {
    inbox: Mutex<Inbox>,
    /// Held during a call that may block.
    busy: Mutex<()>,
}

#[derive(Default)]
struct Inbox {
    replies: VecDeque<Reply>,
    /// `None` once the worker is stopped, which is before `uv_close`.
    waker: Option<Waker>,
}

struct Waker(*mut uv_async_t);

// SAFETY: the pointer is used only for `uv_async_send`, which any thread may call.
unsafe impl Send for Waker {}

impl Shared {
    fn inbox(&self) -> MutexGuard<'_, Inbox> {
        self.inbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn reply(&self, reply: Reply) {
        let mut inbox = self.inbox();
        if let Some(Waker(handle)) = inbox.waker {
            inbox.replies.push_back(reply);
            // SAFETY: we hold the lock, so `stop` has not finished, and the handle is still open.
            unsafe { uv_async_send(handle) };
        }
    }
}

impl Worker {
    /// Starts the thread, which gives each request to `serve`.
    ///
    /// # Safety
    /// `handle` is open, and [`stop`](Self::stop) is called before it is closed.
    /// The close callback is too late: on Windows, a send just before it is delivered after it.
    pub unsafe fn start(
        &self,
        handle: *mut uv_async_t,
        mut serve: impl FnMut(&Gate, Vec<u8>) -> Reply + Send + 'static,
    ) -> io::Result<()> {
        let ((sender, requests), (alarm, alarm_writer)) = (mpsc::channel(), io::pipe()?);
        self.shared.inbox().waker = Some(Waker(handle));
        let shared = Arc::clone(&self.shared);
        let gate = Gate { shared, alarm };
        self.thread.set(Some(
            thread::Builder::new()
                .name("safe-uv stdio".into())
                .spawn(move || {
                    for request in requests {
                        gate.shared.reply(serve(&gate, request));
                    }
                })?,
        ));
        self.requests.replace(Some(sender));
        self.alarm.set(Some(alarm_writer));
        Ok(())
    }

    pub fn request(&self, buffer: Vec<u8>) {
        if let Some(requests) = &*self.requests.borrow() {
            let _ = requests.send(buffer); // The thread lasts as long as the sender.
        }
    }

    /// Has a reply delivered again.
    pub fn put_back(&self, reply: Reply) {
        self.shared.reply(reply);
    }

    /// Those that come later wake the loop again.
    pub fn take_replies(&self) -> VecDeque<Reply> {
        std::mem::take(&mut self.shared.inbox().replies)
    }

    /// A thread that is in a call ends by itself after it, and makes no other.
    pub fn stop(&self) {
        self.shared.inbox().waker = None;
        drop((self.requests.take(), self.alarm.take()));
        let idle = self.shared.busy.try_lock().is_ok();
        if let Some(thread) = self.thread.take().filter(|_| idle) {
            let _ = thread.join();
        }
    }
}

#[cfg(unix)]
pub(super) use std::os::fd::AsFd as Waitable;
#[cfg(windows)]
pub(super) use std::os::windows::io::AsHandle as Waitable;

/// The thread's side.
pub(super) struct Gate {
    shared: Arc<Shared>,
    #[cfg_attr(windows, expect(dead_code))]
    alarm: io::PipeReader,
}

#[derive(Clone, Copy)]
pub(super) enum Direction {
    In,
    Out,
}

impl Gate {
    /// Makes one read or write when `file` is ready for it, unless the worker is stopped first.
    pub fn call<F: Waitable>(
        &self,
        file: &mut F,
        #[cfg_attr(windows, expect(unused))] direction: Direction,
        mut call: impl FnMut(&mut F) -> io::Result<usize>,
    ) -> io::Result<usize> {
        loop {
            #[cfg(unix)]
            wait(file.as_fd().as_raw_fd(), direction, self.alarm.as_raw_fd());
            let _busy = self.shared.busy.lock();
            if self.shared.inbox().waker.is_none() {
                return Err(crate::runtime::error::closed());
            }
            match call(file) {
                // Whoever shares the descriptor may have made it non-blocking.
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                result => return result,
            }
        }
    }
}

/// Waits until `descriptor` is ready, or `alarm`, which may be -1, is closed.
#[cfg(unix)]
pub(super) fn wait(descriptor: i32, direction: Direction, alarm: i32) {
    let (events, wrong_mode) = match direction {
        Direction::In => (libc::POLLIN, libc::O_WRONLY),
        Direction::Out => (libc::POLLOUT, libc::O_RDONLY),
    };
    let entry = |(fd, events)| libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    let mut entries = [(descriptor, events), (alarm, libc::POLLIN)].map(entry);
    let interrupted = || io::Error::last_os_error().kind() == ErrorKind::Interrupted;
    // SAFETY: this `fcntl` takes no pointer, and there are two entries.
    unsafe {
        // The wrong end of a pipe is never ready. Let the call fail.
        if libc::fcntl(descriptor, libc::F_GETFL) & libc::O_ACCMODE != wrong_mode {
            while libc::poll(entries.as_mut_ptr(), 2, -1) < 0 && interrupted() {}
        }
    }
}

/// On Unix, a copy of the descriptor, which has none of std's buffering or locking.
#[cfg(unix)]
pub(super) fn direct<T>(number: i32, _stds: fn() -> T) -> io::Result<std::fs::File> {
    // SAFETY: std borrows descriptors 0, 1 and 2 in the same way, as open for good.
    let descriptor = unsafe { BorrowedFd::borrow_raw(number) };
    Ok(descriptor.try_clone_to_owned()?.into())
}

/// On Windows, std's own, which converts a console's text.
#[cfg(windows)]
pub(super) fn direct<T>(_number: i32, stds: fn() -> T) -> io::Result<T> {
    Ok(stds())
}
