//! A project with one fault for each argument, which ../tracing/project.rs copies out and traces.

mod raw;

use std::time::Duration;
use std::{env, io, thread};

use safe_uv::{Idle, Loop, Timer};

fn main() -> io::Result<()> {
    let event_loop = Loop::new()?;
    let timer = Timer::new(&event_loop)?;
    match env::args().nth(1).unwrap_or_default().as_str() {
        "block" => timer.start(Duration::ZERO, |_, _| helper::dawdle(200))?,
        "hang" => timer.start(Duration::ZERO, |_, _| helper::dawdle(1 << 30))?,
        "forever" => timer.start_repeating(Duration::from_millis(50), |_, _| {})?,
        "spin" => {
            let idle = Idle::new(&event_loop)?;
            let mut turns = 0;
            idle.start(move |_, idle| {
                turns += 1;
                if turns == 1_000_000 {
                    idle.close();
                }
            })?;
            return event_loop.run();
        }
        "pool" => {
            for _ in 0..4 {
                let hog = || thread::sleep(Duration::from_secs(1));
                event_loop.queue_work(hog, |_, ()| {})?;
            }
            event_loop.queue_work(|| 7, |_, seven| println!("{seven}"))?;
        }
        fault => raw::run(fault),
    }
    event_loop.run()
}
