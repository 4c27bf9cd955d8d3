//! Waiting for time to pass.

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use safe_uv::Timer;

use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

/// Waits for at least `delay`, counted from the first poll.
///
/// Dropping the future closes its timer. If it outlives its `block_on`, it goes on in the next.
// ANCHOR: sleep
pub async fn sleep(delay: Duration) {
    let start = Instant::now();
    loop {
        let (outbox, inbox) = Mailbox::pair();
        let timer = Timer::new(&executor::current().event_loop).expect("a timer needs only memory");
        let left = delay.saturating_sub(start.elapsed());
        timer
            .start(left, move |_, _| outbox.deliver(()))
            .expect("the timer is open");
        if inbox.take().await.is_ok() {
            return;
        }
    }
}
// ANCHOR_END: sleep

/// Waits for `future`, but drops it if `limit` passes first, as [`sleep`] counts it.
///
/// # Errors
/// [`io::ErrorKind::TimedOut`], if the limit passed.
// ANCHOR: timeout
pub async fn timeout<T>(limit: Duration, future: impl Future<Output = T>) -> io::Result<T> {
    budget::spend().await;
    let (mut future, mut deadline) = (pin!(future), pin!(sleep(limit)));
    poll_fn(|context| {
        if let Poll::Ready(value) = future.as_mut().poll(context) {
            return Poll::Ready(Ok(value));
        }
        let passed = deadline.as_mut().poll(context);
        passed.map(|()| Err(io::ErrorKind::TimedOut.into()))
    })
    .await
}
// ANCHOR_END: timeout
