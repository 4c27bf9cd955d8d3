//! Keeps a task whose futures are always ready from holding the thread.

use std::cell::Cell;
use std::future::poll_fn;
use std::mem;
use std::task::{Context, Poll};

/// How many operations a task may finish in one poll before each of them yields.
const BUDGET: u32 = 32;

thread_local! {
    static LEFT: Cell<u32> = const { Cell::new(BUDGET) };
}

#[inline]
pub(crate) fn refill() {
    LEFT.replace(BUDGET);
}

/// The first step of every future that could finish without waiting.
/// Nothing has been done by then, so a drop during the yield loses nothing.
#[inline]
pub(crate) fn spend() -> impl Future<Output = ()> {
    fair(|_| Poll::Ready(()))
}

/// `poll_fn`, on a budget.
#[inline]
pub(crate) fn fair<T>(mut poll: impl FnMut(&mut Context) -> Poll<T>) -> impl Future<Output = T> {
    let mut yielded = false;
    poll_fn(move |context| poll_with(context, &mut yielded, &mut poll))
}

/// Pays for `poll` only when it is ready. It yields only once, since
/// another future of the task may spend the whole budget in every poll.
#[inline]
pub(crate) fn poll_with<T>(
    context: &mut Context,
    yielded: &mut bool,
    poll: impl FnOnce(&mut Context) -> Poll<T>,
) -> Poll<T> {
    if !mem::take(yielded) && LEFT.get() == 0 {
        *yielded = true;
        context.waker().wake_by_ref();
        return Poll::Pending;
    }
    let result = poll(context);
    if result.is_ready() {
        LEFT.replace(LEFT.get().saturating_sub(1));
    }
    result
}
