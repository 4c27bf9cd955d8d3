//! A time limit for any future, on the executor of chapter 11.

use std::future::{Future, poll_fn};
use std::pin::pin;
use std::task::Poll;
use std::time::Duration;

use exercises::checks::executor::Boxed;
use exercises::tiny_await::sleep;

/// The output of `future`, or `None` if `limit` passes first.
async fn timeout<F: Future>(limit: Duration, future: F) -> Option<F::Output> {
    let (mut future, mut deadline) = (pin!(future), pin!(sleep(limit)));
    poll_fn(|context| match future.as_mut().poll(context) {
        Poll::Ready(value) => Poll::Ready(Some(value)),
        Poll::Pending => deadline.as_mut().poll(context).map(|()| None),
    })
    .await
}

/// How the checks call it.
pub fn executor(limit: Duration, work: Boxed<u32>) -> Boxed<Option<u32>> {
    Box::pin(timeout(limit, work))
}
