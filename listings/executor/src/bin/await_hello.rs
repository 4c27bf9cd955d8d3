//! Two tasks and a job on the pool, all on one loop.

#![forbid(unsafe_code)]

use std::future::pending;
use std::io;
use std::time::Duration;

use await_uv::{block_on, sleep, spawn, spawn_blocking, timeout};

// ANCHOR: main
fn main() -> io::Result<()> {
    block_on(async {
        let task = spawn(async {
            println!("task: sleeping");
            sleep(Duration::from_millis(20)).await;
            println!("task: adding on the pool");
            spawn_blocking(|| (1..=1000).sum::<u32>()).await
        });
        println!("main: waiting for the task");
        println!("main: the sum is {}", task.await);

        let never = pending::<()>();
        if let Err(error) = timeout(Duration::from_millis(20), never).await {
            println!("main: {error}");
        }
    })
}
// ANCHOR_END: main
