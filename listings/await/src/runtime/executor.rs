//! The tasks, the queue of those that are ready, and their wakers.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

use safe_uv::{Idle, Loop, Receiver, Sender};
use slab::Slab;

use crate::runtime::budget;

// ANCHOR: types
thread_local! {
    /// `block_on` empties this. With no destructor, it still works while a thread ends.
    static CURRENT: RefCell<ManuallyDrop<Option<Rc<Runtime>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

pub(crate) struct Runtime {
    /// A task's index is its id. Its place holds `None` while it is polled.
    tasks: RefCell<Slab<Option<Task>>>,
    ready: RefCell<VecDeque<usize>>,
    /// Started while a task in `ready` waits for the next iteration.
    idle: Idle,
    /// Set while a callback wakes tasks that it is about to poll itself.
    direct: Cell<bool>,
    /// Carries ids from other threads, and keeps the loop alive.
    remote: Arc<Sender<usize>>,
    _receiver: Receiver<usize>,
    pub event_loop: Loop,
}

struct Task {
    future: Pin<Box<dyn Future<Output = ()>>>,
    state: Arc<WakeState>,
    waker: Waker,
}
// ANCHOR_END: types

const OUTSIDE: &str = "this must be called inside await_uv::block_on";

#[inline]
pub(crate) fn current() -> Rc<Runtime> {
    try_current().expect(OUTSIDE)
}

pub(crate) fn current_or_error() -> io::Result<Rc<Runtime>> {
    try_current().ok_or_else(|| io::Error::other(OUTSIDE))
}

#[inline]
fn try_current() -> Option<Rc<Runtime>> {
    CURRENT.with_borrow(|current| Option::clone(current))
}

// ANCHOR: waker
struct WakeState {
    id: usize,
    /// Set from a wake until the next poll, and for good once the task has ended.
    woken: AtomicBool,
    remote: Arc<Sender<usize>>,
}

impl Wake for WakeState {
    fn wake(self: Arc<Self>) {
        if self.woken.swap(true, Ordering::AcqRel) {
            return;
        }
        match try_current() {
            Some(runtime) if Arc::ptr_eq(&runtime.remote, &self.remote) => {
                runtime.schedule(self.id);
            }
            // An error means that the loop has gone, and the task with it.
            _ => _ = self.remote.send(self.id),
        }
    }
}
// ANCHOR_END: waker

impl Runtime {
    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) {
        let mut tasks = self.tasks.borrow_mut();
        let state = Arc::new(WakeState {
            id: tasks.vacant_key(),
            woken: AtomicBool::new(true),
            remote: Arc::clone(&self.remote),
        });
        self.schedule(tasks.insert(Some(Task {
            future: Box::pin(future),
            waker: Waker::from(Arc::clone(&state)),
            state,
        })));
    }

    // ANCHOR: schedule
    fn schedule(&self, id: usize) {
        self.ready.borrow_mut().push_back(id);
        if !self.direct.get() {
            let started = self.idle.start(|_, _| current().poll_ready());
            started.expect("the watcher is open as long as the runtime");
        }
    }

    /// Polls the tasks that are ready now. Those that they wake wait for the next iteration.
    fn poll_ready(&self) {
        let count = self.ready.borrow().len();
        for _ in 0..count {
            self.poll_at(0);
        }
    }
    // ANCHOR_END: schedule

    // ANCHOR: wake_and_poll
    /// Calls `wake`, and at once polls the tasks that it woke. Only for libuv's
    /// callbacks, where no task is being polled and nothing is borrowed.
    pub fn wake_and_poll(&self, wake: impl FnOnce()) {
        let before = self.ready.borrow().len();
        self.direct.set(true);
        wake();
        self.direct.set(false);
        let after = self.ready.borrow().len();
        for _ in before..after {
            self.poll_at(before);
        }
    }
    // ANCHOR_END: wake_and_poll

    // ANCHOR: poll
    /// Takes the id at `position` out of the ready queue, and polls its task.
    fn poll_at(&self, position: usize) {
        let mut ready = self.ready.borrow_mut();
        let id = if ready.len() == 1 {
            self.idle.stop();
            ready.pop_front()
        } else {
            ready.remove(position)
        };
        drop(ready);
        let id = id.expect("an id");
        let task = self.tasks.borrow_mut().get_mut(id).and_then(Option::take);
        let Some(mut task) = task else { return };

        task.state.woken.swap(false, Ordering::AcqRel);
        budget::refill();
        let mut context = Context::from_waker(&task.waker);
        if task.future.as_mut().poll(&mut context).is_pending() {
            self.tasks.borrow_mut()[id] = Some(task);
        } else {
            task.state.woken.store(true, Ordering::Release);
            self.tasks.borrow_mut().remove(id);
        }
    }
    // ANCHOR_END: poll
}

/// While this exists, its thread has a runtime.
pub(crate) struct Entered(());

pub(crate) fn enter() -> io::Result<Entered> {
    if try_current().is_some() {
        return Err(io::Error::other("this thread is already in block_on"));
    }
    let event_loop = Loop::new()?;
    // ANCHOR: remote
    let (sender, receiver) = safe_uv::channel(&event_loop, |_, _, id| {
        let runtime = current();
        runtime.wake_and_poll(|| runtime.schedule(id));
    })?;
    // ANCHOR_END: remote
    let runtime = Rc::new(Runtime {
        tasks: RefCell::default(),
        ready: RefCell::default(),
        idle: Idle::new(&event_loop)?,
        direct: Cell::new(false),
        remote: Arc::new(sender),
        _receiver: receiver,
        event_loop,
    });
    CURRENT.set(ManuallyDrop::new(Some(runtime)));
    Ok(Entered(()))
}

impl Drop for Entered {
    fn drop(&mut self) {
        /// Drops the runtime last, even if a task's destructor panics.
        struct Leave;
        impl Drop for Leave {
            fn drop(&mut self) {
                drop(ManuallyDrop::into_inner(CURRENT.take()));
            }
        }
        let _leave = Leave;
        // A task's destructor may spawn another.
        let runtime = current();
        while !runtime.tasks.borrow().is_empty() {
            drop(runtime.tasks.take());
        }
    }
}
