//! Waiting for time to pass.

pub(crate) mod queue;

use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use crate::runtime::waker::{TaskId, Waiter};
use crate::runtime::{budget, executor};
use queue::Ticket;

/// Waits for at least `delay`, counted from the first poll. It may be a millisecond late.
pub fn sleep(delay: Duration) -> Sleep {
    Sleep::new(End::After(delay))
}

/// Waits until `deadline`. If that has passed, it still waits for the loop's next timers.
pub fn sleep_until(deadline: Instant) -> Sleep {
    Sleep::new(End::At(deadline))
}

/// The future of [`sleep`] and [`sleep_until`], which can be given a new deadline.
///
/// Dropping it leaves nothing behind. If it outlives its `block_on`, it goes on in the next.
///
/// ```
/// use std::time::{Duration, Instant};
///
/// await_uv::block_on(async {
///     let mut quiet = await_uv::sleep(Duration::from_secs(3600));
///     quiet.reset(Instant::now() + Duration::from_millis(5));
///     (&mut quiet).await;
///     assert!(quiet.deadline() <= Instant::now());
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
#[must_use = "a sleep does nothing until it is awaited"]
pub struct Sleep {
    end: End,
    /// With the task that the ticket wakes, if it is known.
    waiting: Option<(Ticket, Option<TaskId>)>,
    /// The ticket is for an earlier time than `end`.
    was_put_off: bool,
}

#[derive(Clone, Copy, Debug)]
enum End {
    After(Duration),
    At(Instant),
}

impl Sleep {
    fn new(end: End) -> Self {
        Self {
            end,
            waiting: None,
            was_put_off: false,
        }
    }

    /// When it ends. Before the first poll, a delay is counted from now.
    #[inline]
    pub fn deadline(&self) -> Instant {
        match self.end {
            End::After(delay) => later(Instant::now(), delay),
            End::At(deadline) => deadline,
        }
    }

    /// Makes it end at `deadline`, even if it has ended before.
    pub fn reset(&mut self, deadline: Instant) {
        // An idle timeout is put off far more often than it ends, so that only costs an early wake.
        let is_put_off = matches!(self.end, End::At(earlier) if earlier <= deadline);
        (self.end, self.was_put_off) = (End::At(deadline), is_put_off);
        if !is_put_off
            && let Some(((ticket, _), runtime)) = self.waiting.take().zip(executor::try_current())
        {
            // Its next poll makes it wait again.
            runtime
                .timers
                .cancel(ticket)
                .into_iter()
                .for_each(Waiter::wake);
        }
    }
}

impl Future for Sleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<()> {
        let (runtime, task) = (executor::current(), TaskId::behind(context));
        if let Some((ticket, waiter)) = self.waiting {
            match runtime.timers.has_fired(ticket) {
                Some(true) if !self.was_put_off || self.deadline() <= Instant::now() => {
                    return Poll::Ready(());
                }
                Some(false) if task.is_some() && task == waiter => return Poll::Pending,
                _ => {}
            }
        }
        let _earlier = self
            .waiting
            .and_then(|(ticket, _)| runtime.timers.cancel(ticket));
        let deadline = self.deadline();
        let is_delayed = !matches!(self.end, End::After(Duration::ZERO));
        let ticket = runtime.timers.wait(
            &runtime.event_loop,
            is_delayed.then_some(deadline),
            Waiter::of(context),
        );
        (self.end, self.waiting) = (End::At(deadline), Some((ticket, task)));
        self.was_put_off = false;
        Poll::Pending
    }
}

impl Drop for Sleep {
    #[inline]
    fn drop(&mut self) {
        if let Some((ticket, _)) = self.waiting
            && let Some(runtime) = executor::try_current()
        {
            runtime.timers.cancel(ticket);
        }
    }
}

/// Thirty years stand for any longer time, which an `Instant` might not hold.
#[inline]
fn later(start: Instant, delay: Duration) -> Instant {
    start + delay.min(Duration::from_secs(30 * 365 * 24 * 3600))
}

/// Waits for `future`, but drops it if `limit` passes first, as [`sleep`] counts it.
///
/// ```
/// use std::time::Duration;
/// use await_uv::{block_on, timeout};
///
/// let result = block_on(timeout(Duration::from_millis(5), std::future::pending::<()>()))?;
/// assert_eq!(result.unwrap_err().kind(), std::io::ErrorKind::TimedOut);
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// [`io::ErrorKind::TimedOut`], if the limit passed.
pub fn timeout<T>(
    limit: Duration,
    future: impl Future<Output = T>,
) -> impl Future<Output = io::Result<T>> {
    race(End::After(limit), future)
}

/// Like [`timeout`], until `deadline`.
pub fn timeout_at<T>(
    deadline: Instant,
    future: impl Future<Output = T>,
) -> impl Future<Output = io::Result<T>> {
    race(End::At(deadline), future)
}

async fn race<T>(end: End, future: impl Future<Output = T>) -> io::Result<T> {
    budget::spend().await;
    let (mut future, mut deadline) = (pin!(future), Sleep::new(end));
    poll_fn(|context| {
        if let Poll::Ready(value) = future.as_mut().poll(context) {
            return Poll::Ready(Ok(value));
        }
        ready!(Pin::new(&mut deadline).poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    })
    .await
}

/// Ticks now, and then once in each `period`.
///
/// # Panics
/// If `period` is zero.
#[track_caller]
pub fn interval(period: Duration) -> Interval {
    interval_at(Instant::now(), period)
}

/// Like [`interval`], with the first tick at `start`.
#[track_caller]
pub fn interval_at(start: Instant, period: Duration) -> Interval {
    assert!(!period.is_zero(), "an interval's period must not be zero");
    Interval {
        next: sleep_until(start),
        period,
    }
}

/// Ticks that do not drift: number `n` is due `n` periods after the first, however late the
/// others were. As in Tokio, those that you have missed come one after another.
///
/// ```
/// use std::time::Duration;
///
/// await_uv::block_on(async {
///     let mut ticks = await_uv::interval(Duration::from_millis(5));
///     let first = ticks.tick().await;
///     assert_eq!(ticks.tick().await, first + ticks.period());
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Interval {
    next: Sleep,
    period: Duration,
}

impl Interval {
    /// Waits for the next tick, and says when it was due. Dropping the future loses none.
    pub async fn tick(&mut self) -> Instant {
        budget::spend().await;
        let due = self.next.deadline();
        if due > Instant::now() {
            (&mut self.next).await;
        }
        self.next = sleep_until(later(due, self.period));
        due
    }

    /// The time from one tick to the next.
    pub fn period(&self) -> Duration {
        self.period
    }

    /// Makes the next tick one period from now, and forgets those that were missed.
    pub fn reset(&mut self) {
        self.next = sleep_until(later(Instant::now(), self.period));
    }
}
