//! WRONG ON PURPOSE: one timer's callback makes the other timer late.

use std::time::Duration;
use std::{io, thread};

use safe_uv::{Loop, Timer};

fn main() -> io::Result<()> {
    let event_loop = Loop::new()?;
    let saver = Timer::new(&event_loop)?;
    saver.start(Duration::ZERO, |_, _| {
        save();
    })?;
    let heartbeat = Timer::new(&event_loop)?;
    heartbeat.start(Duration::from_millis(10), |_, _| {
        println!("heartbeat");
    })?;
    event_loop.run()
}

// ANCHOR: fault
/// Stands for a write to a slow disk.
fn save() {
    thread::sleep(Duration::from_millis(300));
}
// ANCHOR_END: fault
