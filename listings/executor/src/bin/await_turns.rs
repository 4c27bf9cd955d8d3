//! Two tasks that are always ready, and a timer that still gets its turn.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use await_uv::{TaskGroup, block_on, sleep, yield_now};

// ANCHOR: main
fn main() -> io::Result<()> {
    block_on(async {
        let (stop, tasks) = (Rc::new(Cell::new(false)), TaskGroup::new());
        for name in ["a", "b"] {
            let stop = Rc::clone(&stop);
            tasks.spawn(async move {
                while !stop.get() {
                    println!("{name}: busy");
                    yield_now().await;
                }
            });
        }
        yield_now().await;
        for tick in 1..=2 {
            sleep(Duration::ZERO).await;
            println!("main: tick {tick}");
        }
        stop.set(true);
        tasks.join().await;
    })
}
// ANCHOR_END: main
