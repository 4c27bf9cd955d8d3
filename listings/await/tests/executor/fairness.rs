//! Tasks that are always ready, and the loop's turn.

use std::time::Duration;

use await_uv::{sleep, spawn, spawn_blocking, timeout, yield_now};
use futures::channel::mpsc;
use futures::{AsyncReadExt, AsyncWriteExt, StreamExt, future};

use crate::{FOREVER, MOMENT, connection, run, shared};

/// Needs the timers, the poll and the pool's wake-up.
async fn use_the_loop() {
    sleep(MOMENT).await;
    let (mut near, mut far) = connection().await;
    near.write(b"ping").await.unwrap();
    assert_eq!(*far.read().await.unwrap().unwrap(), *b"ping");
    assert_eq!(spawn_blocking(|| 7).await, 7);
}

pub fn a_task_that_always_wakes_itself_starves_nothing() {
    run(async {
        let (count, polls) = shared(0_u64);
        spawn(async move {
            // Start in a timer's callback, to go through both ways of polling.
            sleep(Duration::ZERO).await;
            loop {
                count.set(count.get() + 1);
                yield_now().await;
            }
        });
        use_the_loop().await;
        assert!(polls.get() > 1);
    });
}

pub fn tasks_that_wake_each_other_starve_nothing() {
    run(async {
        let ((to_a, for_a), (to_b, for_b)) = (mpsc::unbounded(), mpsc::unbounded());
        to_a.unbounded_send(()).unwrap();
        spawn(for_a.map(Ok).forward(to_b));
        spawn(for_b.map(Ok).forward(to_a));
        use_the_loop().await;
    });
}

pub fn a_writer_that_never_waits_still_yields() {
    run(async {
        let (mut near, _far) = connection().await;
        let (count, writes) = shared(0);
        yield_now().await;
        let other = spawn(async move { writes.get() });
        for _ in 0..100 {
            near.write(b"x").await.unwrap();
            count.set(count.get() + 1);
        }
        assert_eq!(other.await, 32);
    });
}

/// The first future of the task spends the whole budget in every poll.
pub fn a_future_that_is_always_ready_starves_no_adapter_beside_it() {
    run(async {
        let (near, far) = connection().await;
        let busy = async {
            loop {
                timeout(FOREVER, async {}).await.unwrap();
            }
        };
        let talk = async {
            let (mut near, mut far) = (near.compat(), far.compat());
            near.write_all(b"ping").await.unwrap();
            far.read_exact(&mut [0; 4]).await.unwrap();
        };
        future::select(Box::pin(busy), Box::pin(talk)).await;
    });
}

/// The job ends only when it sees the loop's thread asleep.
#[cfg(target_os = "linux")]
pub fn a_loop_with_no_ready_task_sleeps() {
    run(async {
        yield_now().await;
        spawn_blocking(|| {
            let is_in_poll = || {
                let stat = std::fs::read_to_string("/proc/self/stat").unwrap();
                stat.contains(") S ")
            };
            let mut in_a_row = 0;
            while in_a_row < 5 {
                in_a_row = if is_in_poll() { in_a_row + 1 } else { 0 };
                std::thread::sleep(MOMENT);
            }
        })
        .await;
    });
}
