//! Keeps a task whose futures are always ready from holding the thread.

use std::cell::Cell;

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
