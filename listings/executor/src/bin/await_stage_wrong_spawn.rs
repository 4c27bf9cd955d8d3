//! WRONG ON PURPOSE: an executor that empties its queue before it returns to the loop.

#![forbid(unsafe_code)]

use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::future::{Future, poll_fn};
use std::io;
use std::pin::Pin;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use safe_uv::{Idle, Loop, Timer};

struct Mailbox<T> {
    value: RefCell<Option<T>>,
    waker: Cell<Option<Waker>>,
}

impl<T> Mailbox<T> {
    fn new() -> Rc<Self> {
        let (value, waker) = (RefCell::new(None), Cell::new(None));
        Rc::new(Self { value, waker })
    }

    fn put(&self, value: T) {
        self.value.replace(Some(value));
        if let Some(waker) = self.waker.take() {
            waker.wake();
        }
    }

    async fn take(&self) -> T {
        poll_fn(|context| match self.value.take() {
            Some(value) => Poll::Ready(value),
            None => {
                self.waker.set(Some(context.waker().clone()));
                Poll::Pending
            }
        })
        .await
    }
}

pub async fn sleep(delay: Duration) {
    let mailbox = Mailbox::new();
    let same_mailbox = Rc::clone(&mailbox);
    let timer = Timer::new(&current().event_loop).expect("the loop is open");
    let started = timer.start(delay, move |_, _| same_mailbox.put(()));
    started.expect("the timer is open");
    mailbox.take().await;
}

thread_local! {
    static CURRENT: RefCell<Weak<Executor>> = const { RefCell::new(Weak::new()) };
}

fn try_current() -> Option<Rc<Executor>> {
    let found = CURRENT.try_with(|current| current.borrow().upgrade());
    found.ok().flatten()
}

fn current() -> Rc<Executor> {
    try_current().expect("this needs a `block_on` further up the stack")
}

// ANCHOR: executor
type Task = (Pin<Box<dyn Future<Output = ()>>>, Waker);

struct Executor {
    tasks: RefCell<HashMap<u64, Task>>,
    next_id: Cell<u64>,
    ready: RefCell<BTreeSet<u64>>,
    idle: Idle,
    event_loop: Loop,
}

impl Executor {
    fn new() -> io::Result<Self> {
        let event_loop = Loop::new()?;
        Ok(Self {
            tasks: RefCell::default(),
            next_id: Cell::new(0),
            ready: RefCell::default(),
            idle: Idle::new(&event_loop)?,
            event_loop,
        })
    }
}
// ANCHOR_END: executor

// ANCHOR: waker
struct TaskWaker(u64);

fn waker_for(id: u64) -> Waker {
    Waker::from(Arc::new(TaskWaker(id)))
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        if let Some(executor) = try_current() {
            executor.schedule(self.0);
        }
    }
}
// ANCHOR_END: waker

pub fn spawn(future: impl Future<Output = ()> + 'static) {
    let executor = current();
    let id = executor.next_id.replace(executor.next_id.get() + 1);
    let task: Task = (Box::pin(future), waker_for(id));
    executor.tasks.borrow_mut().insert(id, task);
    executor.schedule(id);
}

impl Executor {
    fn schedule(&self, id: u64) {
        self.ready.borrow_mut().insert(id);
        let started = self.idle.start(|_, _| poll_ready(&current()));
        started.expect("the watcher is open");
    }

    fn poll(&self, id: u64) {
        let Some((mut future, waker)) = self.tasks.borrow_mut().remove(&id) else {
            return; // It has finished, and this wake is late.
        };
        let mut context = Context::from_waker(&waker);
        if future.as_mut().poll(&mut context).is_pending() {
            self.tasks.borrow_mut().insert(id, (future, waker));
        }
    }
}

// ANCHOR: poll_ready
fn poll_ready(executor: &Executor) {
    let next = || executor.ready.borrow_mut().pop_first();
    while let Some(id) = next() {
        executor.poll(id);
    }
    executor.idle.stop();
}
// ANCHOR_END: poll_ready

pub fn block_on<T: 'static>(future: impl Future<Output = T> + 'static) -> io::Result<T> {
    assert!(try_current().is_none(), "`block_on` inside a task");
    let executor = Rc::new(Executor::new()?);
    CURRENT.set(Rc::downgrade(&executor));

    let result = Rc::new(Cell::new(None));
    let same_result = Rc::clone(&result);
    spawn(async move {
        same_result.set(Some(future.await));
        current().event_loop.stop();
    });
    executor.event_loop.run()?;
    let stuck = || io::Error::other("the loop has nothing to wait for");
    result.take().ok_or_else(stuck)
}

pub async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if has_yielded {
            return Poll::Ready(());
        }
        has_yielded = true;
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await
}

// ANCHOR: main
fn main() -> io::Result<()> {
    block_on(async {
        let turns = Rc::new(Cell::new(0));
        let same_turns = Rc::clone(&turns);
        spawn(async move {
            for turn in 1..=10_000 {
                same_turns.set(turn);
                yield_now().await;
            }
        });
        yield_now().await;
        sleep(Duration::ZERO).await;
        println!("turns taken before a 0 ms sleep ended: {}", turns.get());
    })
}
// ANCHOR_END: main
