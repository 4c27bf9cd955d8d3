use std::future::{Future, pending, poll_fn};
use std::pin::Pin;
use std::time::{Duration, Instant};

use tiny_await::{block_on, sleep, spawn, yield_now};

use crate::harness::{check, require};

pub type Boxed<T> = Pin<Box<dyn Future<Output = T>>>;

const HUNG: &str = "Make one sleep, not one in each poll. Poll both futures with the context that\n\
                    you were given, once each, and then return to the executor.";
const SHORT: Duration = Duration::from_millis(20);

/// # Safety
/// It has no terms, and is `unsafe` only to be called like the other checks.
pub unsafe fn run(attempt: fn(Duration, Boxed<u32>) -> Boxed<Option<u32>>) {
    // Returns how often the attempt was polled.
    let expect = |wanted: Option<u32>, limit, work| {
        let (outcome, polls) = block_on(async move {
            let (mut limited, mut polls) = (attempt(limit, work), 0);
            let counted = poll_fn(|context| {
                polls += 1;
                limited.as_mut().poll(context)
            });
            (counted.await, polls)
        })
        .unwrap();
        require!(
            outcome == wanted,
            "It should give {wanted:?}, but gave {outcome:?}."
        );
        polls
    };
    check("gives the value that comes in time", HUNG, |_| {
        let work = async {
            sleep(SHORT).await;
            7
        };
        expect(Some(7), Duration::from_secs(3600), Box::pin(work));
    });
    check("gives up, but not early", HUNG, |_| {
        let start = Instant::now();
        expect(None, SHORT, Box::pin(pending()));
        let waited = start.elapsed();
        require!(waited >= SHORT, "It should wait {SHORT:?}, not {waited:?}.");
    });
    check("lets the loop sleep", HUNG, |_| {
        let polls = expect(None, SHORT, Box::pin(pending()));
        require!(
            polls <= 4,
            "It was polled {polls} times. Leave the waking to the sleep."
        );
    });
    check("prefers a value that is ready", HUNG, |_| {
        // The limit passes during the yield, so both are ready at the second poll.
        let work = async {
            yield_now().await;
            7
        };
        expect(Some(7), Duration::ZERO, Box::pin(work));
    });
    check("is not starved by busy tasks", HUNG, |_| {
        async fn busy<T>() -> T {
            loop {
                yield_now().await;
            }
        }
        let work = async {
            spawn(busy());
            busy().await
        };
        expect(None, SHORT, Box::pin(work));
    });
}
