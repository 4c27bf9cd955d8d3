//! Starting tasks and jobs, and waiting for them.

use std::cell::Cell;
use std::future::poll_fn;
use std::pin::Pin;
use std::rc::Rc;
use std::task::{Context, Poll};
use std::{io, mem};

use futures::FutureExt;

use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::{Mailbox, Outbox};

/// Makes a loop, and runs it until `future` is done. Then drops every task that
/// is left, and waits for any job that the pool has started. It may be called
/// from the destructor of a thread-local.
///
/// # Errors
/// If no loop can be made, or this thread is already in `block_on`.
///
/// # Panics
/// With the first panic of any task or job.
// ANCHOR: block_on
pub fn block_on<T: 'static>(future: impl Future<Output = T> + 'static) -> io::Result<T> {
    let _entered = executor::enter()?;
    let runtime = executor::current();
    let output = Rc::new(Cell::new(None));
    let slot = Rc::clone(&output);
    runtime.spawn(async move {
        slot.set(Some(future.await));
        executor::current().event_loop.stop();
    });
    runtime.event_loop.run()?;
    Ok(output.take().expect("only that task stops the loop"))
}
// ANCHOR_END: block_on

/// Makes `future` a task, which is first polled in the loop's next idle phase.
pub fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> JoinHandle<T> {
    let (outbox, inbox) = Mailbox::pair();
    // An `async` block here would reserve room for the future twice.
    executor::current().spawn(future.map(move |value| outbox.put(value)));
    JoinHandle(inbox)
}

/// Runs `job` on libuv's thread pool, which the whole process shares.
/// If `block_on` ends before the pool has started the job, it never runs.
// ANCHOR: spawn_blocking
pub fn spawn_blocking<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let (outbox, inbox) = Mailbox::pair();
    executor::current()
        .event_loop
        .queue_work(job, move |_, value| outbox.deliver(value))
        .expect("libuv refuses only a job with no callback");
    JoinHandle(inbox)
}
// ANCHOR_END: spawn_blocking

/// The result of a task or a job, as a future. If you drop it, the task or job
/// goes on, and its result is dropped. Awaiting it panics if the task's `block_on` ended first.
#[derive(Debug)]
pub struct JoinHandle<T>(Rc<Mailbox<T>>);

impl<T> Future for JoinHandle<T> {
    type Output = T;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        let taken = self.0.poll_take(context);
        taken.map(|value| value.expect("the task was dropped before it finished"))
    }
}

/// Lets the loop and the other tasks have a turn.
// ANCHOR: yield_now
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|context| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
// ANCHOR_END: yield_now

/// Tasks that can be waited for together, such as a server's connections.
/// It keeps nothing for a task that has ended. If you drop it, the tasks go on.
#[derive(Debug)]
pub struct TaskGroup(Rc<Mailbox<()>>);

impl TaskGroup {
    /// Makes a group with no tasks.
    pub fn new() -> Self {
        Self(Mailbox::pair().1)
    }

    /// Like [`spawn`], for a task of this group.
    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) {
        let share = Outbox(Rc::clone(&self.0));
        executor::current().spawn(future.map(|()| drop(share)));
    }

    /// Waits until every task of the group has ended.
    pub async fn join(self) {
        budget::spend().await;
        // Nothing is ever put, so this fails when the last task lets go.
        _ = self.0.take().await;
    }
}

impl Default for TaskGroup {
    fn default() -> Self {
        Self::new()
    }
}
