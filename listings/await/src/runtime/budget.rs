//! Keeps a task whose futures are always ready from holding the thread.

use std::cell::Cell;
use std::mem;
use std::task::{Context, Poll};

use crate::yield_now;

/// How many operations a task may start in one poll before each of them yields.
const BUDGET: u32 = 32;

thread_local! {
    static LEFT: Cell<u32> = const { Cell::new(BUDGET) };
}

pub(crate) fn refill() {
    LEFT.set(BUDGET);
}

/// The first step of every future that could finish without waiting.
/// Nothing has been done by then, so a drop during the yield loses nothing.
pub(crate) async fn spend() {
    match LEFT.get() {
        0 => yield_now().await,
        left => LEFT.set(left - 1),
    }
}

/// The same for a `poll` function, which pays only when it is ready. It too yields
/// only once, since another future of the task may spend the whole budget in every poll.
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
        LEFT.set(LEFT.get().saturating_sub(1));
    }
    result
}
