//! A task that is always ready, and a timer that still gets its turn.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use tiny_await::{block_on, sleep, spawn, yield_now};

fn main() -> io::Result<()> {
    block_on(async {
        let turns = Rc::new(Cell::new(0));
        let same_turns = Rc::clone(&turns);
        spawn(async move {
            for turn in 1..=10_000 {
                same_turns.set(turn);
                yield_now().await;
            }
        });
        yield_now().await;
        sleep(Duration::ZERO).await;
        println!("turns taken before a 0 ms sleep ended: {}", turns.get());
    })
}
