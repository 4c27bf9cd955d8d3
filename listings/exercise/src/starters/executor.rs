//! A time limit for any future, on the executor of chapter 11.

use std::future::Future;
use std::time::Duration;

use exercises::checks::executor::Boxed;
use exercises::tiny_await::sleep;

/// The output of `future`, or `None` if `limit` passes first.
async fn timeout<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
    // Your code goes here. This version gives up without trying.
    drop((sleep(limit), future));
    None
}

/// How the checks call it.
pub fn executor(limit: Duration, work: Boxed<u32>) -> Boxed<Option<u32>> {
    Box::pin(timeout(limit, work))
}
