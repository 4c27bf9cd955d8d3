//! Starting tasks and jobs, and waiting for them.

use std::cell::{Cell, RefCell};
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe};
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, ready};
use std::{io, mem, thread};

use futures_util::FutureExt;
use safe_uv::Loop;
use scoped_tls_hkt::scoped_thread_local;

use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::waker::TaskId;

scoped_thread_local! {
    /// Polls the future that `block_on` has on its stack.
    static MAIN: for<'a> &'a (dyn Fn(&mut Context) -> Poll<()> + 'a)
}

/// Makes a loop, and runs it until `future` is done. Then drops every task that
/// is left, and waits for any job that the pool has started. It may be called
/// from the destructor of a thread-local.
///
/// ```
/// let mut names = Vec::new();
/// await_uv::block_on(async { names.push("it may borrow") })?;
/// assert_eq!(names.len(), 1);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// If no loop can be made, or this thread is already in `block_on` or has a [`Guest`](crate::Guest).
///
/// # Panics
/// If `future` does. Another task's panic ends only that task.
#[track_caller]
pub fn block_on<T>(future: impl Future<Output = T>) -> io::Result<T> {
    let entered = executor::enter(Loop::new()?, None)?;
    let (runtime, output) = (&entered.0, Cell::new(None));
    let future = pin!(AssertUnwindSafe(future).catch_unwind());
    let future = RefCell::new(future);
    let poll = |context: &mut Context| {
        output.set(Some(ready!(future.borrow_mut().as_mut().poll(context))));
        runtime.stop();
        Poll::Ready(())
    };
    runtime.spawn(
        Box::pin(poll_fn(|context| MAIN.with(|poll| poll(context)))),
        None,
    );
    MAIN.set(&poll, || runtime.event_loop.run())?;
    let output = output
        .take()
        .expect("only the main future may stop the loop");
    Ok(output.unwrap_or_else(|payload| panic::resume_unwind(payload)))
}

/// Makes `future` a task on this thread. It is first polled after the caller has returned or waits.
///
/// # Panics
/// Outside [`block_on`], unless the thread has a [`Guest`](crate::Guest).
#[track_caller]
pub fn spawn<T: 'static>(future: impl Future<Output = T> + 'static) -> JoinHandle<T> {
    let (outbox, inbox) = Mailbox::pair();
    // An `async` block here would reserve room for the future twice.
    let task = AssertUnwindSafe(future)
        .catch_unwind()
        .map(move |result| outbox.put(result));
    let work = Work::Task(executor::current().spawn(Box::pin(task), None));
    JoinHandle { inbox, work }
}

/// Runs `job` on libuv's thread pool, which the whole process shares.
/// If `block_on` ends before the pool has started the job, it never runs.
///
/// ```
/// use await_uv::{block_on, spawn_blocking};
///
/// let sum = block_on(async { spawn_blocking(|| (1..=100).sum::<u32>()).await })?;
/// assert_eq!(sum, 5050);
/// # Ok::<(), std::io::Error>(())
/// ```
#[track_caller]
pub fn spawn_blocking<T: Send + 'static>(
    job: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let ((outbox, inbox), aborted) = (Mailbox::pair(), Arc::new(AtomicBool::new(false)));
    let work = Work::Job(Arc::clone(&aborted));
    let job = move || (!aborted.load(Relaxed)).then(|| panic::catch_unwind(AssertUnwindSafe(job)));
    executor::current()
        .event_loop
        .queue_work(job, move |_, result| {
            result.into_iter().for_each(|it| outbox.deliver(it))
        })
        .expect("libuv refuses only a job with no callback");
    JoinHandle { inbox, work }
}

/// The result of a task or a job, as a future. If you drop it, the task or job
/// goes on, and its result is dropped.
///
/// ```
/// use await_uv::{block_on, spawn, yield_now};
///
/// block_on(async {
///     assert_eq!(spawn(async { 7 }).await, 7);
///
///     let endless = spawn(std::future::pending::<()>());
///     endless.abort();
///     yield_now().await;
///     assert!(endless.is_finished());
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Panics
/// Awaiting it raises the task's own panic again. It also panics if there will be no
/// result, because the task was aborted or its `block_on` has ended. To get either as an
/// error, use `catch_unwind` from the `futures` crate.
#[derive(Debug)]
pub struct JoinHandle<T> {
    inbox: Rc<Mailbox<thread::Result<T>>>,
    work: Work,
}

#[derive(Debug)]
enum Work {
    Task(TaskId),
    /// Whether it is to be skipped.
    Job(Arc<AtomicBool>),
}

impl<T> JoinHandle<T> {
    /// Has the task dropped at its next turn, in place of a poll. A job is skipped if it
    /// has not started, and otherwise runs on. A result that is already there is kept.
    pub fn abort(&self) {
        match (&self.work, executor::try_current()) {
            (Work::Task(id), Some(runtime)) if !self.is_finished() => runtime.abort(*id),
            (Work::Job(aborted), _) => aborted.store(true, Relaxed),
            _ => {}
        }
    }

    /// Whether the task or job has returned, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        self.inbox.senders() == 0 || self.inbox.is_full()
    }

    /// Sets whether the task keeps a [`Guest`](crate::Guest)'s host running while it is pending.
    /// At first it does, and a job always does. This is Node's `ref` and `unref`.
    pub fn set_referenced(&self, referenced: bool) {
        if let (Work::Task(id), Some(runtime)) = (&self.work, executor::try_current()) {
            runtime.set_referenced(*id, referenced);
        }
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = T;

    #[inline]
    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<T> {
        match ready!(self.inbox.poll_take(context)) {
            Ok(Ok(value)) => Poll::Ready(value),
            Ok(Err(payload)) => panic::resume_unwind(payload),
            Err(_) => panic!("the task has no result: it was aborted, or its loop has ended"),
        }
    }
}

/// Lets the loop and the other tasks have a turn.
pub async fn yield_now() {
    let mut yielded = false;
    poll_fn(|context| {
        if mem::replace(&mut yielded, true) {
            return Poll::Ready(());
        }
        if let Some((id, runtime)) = TaskId::polled().zip(executor::try_current()) {
            runtime.defer(id);
        }
        if TaskId::behind(context).is_none() {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await;
}
