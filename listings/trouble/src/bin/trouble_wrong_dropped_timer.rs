//! WRONG ON PURPOSE: drops a timer before the loop runs.

use std::io;
use std::time::Duration;

use safe_uv::{Loop, Timer};

// ANCHOR: fault
fn remind(event_loop: &Loop, text: &'static str) -> io::Result<Timer> {
    let timer = Timer::new(event_loop)?;
    timer.start(Duration::from_millis(10), move |_, _| println!("{text}"))?;
    Ok(timer)
}

fn main() -> io::Result<()> {
    let event_loop = Loop::new()?;
    let _ = remind(&event_loop, "the dropped timer fired")?;
    let _timer = remind(&event_loop, "the kept timer fired")?;
    event_loop.run()
}
// ANCHOR_END: fault
