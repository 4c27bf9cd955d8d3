//! An executor for one future, and a timer to wait for.

#![forbid(unsafe_code)]

// ANCHOR: imports
use std::cell::{Cell, RefCell};
use std::future::{Future, poll_fn};
use std::io;
use std::pin::pin;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use safe_uv::{Loop, Timer};
// ANCHOR_END: imports

// ANCHOR: mailbox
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
// ANCHOR_END: mailbox

// ANCHOR: sleep
pub async fn sleep(delay: Duration) {
    let mailbox = Mailbox::new();
    let same_mailbox = Rc::clone(&mailbox);
    let timer = Timer::new(&current().event_loop).expect("the loop is open");
    let started = timer.start(delay, move |_, _| same_mailbox.put(()));
    started.expect("the timer is open");
    mailbox.take().await;
}
// ANCHOR_END: sleep

// ANCHOR: current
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
// ANCHOR_END: current

// ANCHOR: block_on
struct Executor {
    event_loop: Loop,
}

struct StopTheLoop;

impl Wake for StopTheLoop {
    fn wake(self: Arc<Self>) {
        current().event_loop.stop();
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let event_loop = Loop::new()?;
    let executor = Rc::new(Executor { event_loop });
    CURRENT.set(Rc::downgrade(&executor));

    let mut future = pin!(future);
    let waker = Waker::from(Arc::new(StopTheLoop));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(value) => return Ok(value),
            Poll::Pending => executor.event_loop.run()?,
        }
    }
}
// ANCHOR_END: block_on

// ANCHOR: main
fn main() -> io::Result<()> {
    block_on(async {
        for left in [3, 2, 1] {
            sleep(Duration::from_millis(10)).await;
            println!("{left}");
        }
    })
}
// ANCHOR_END: main
