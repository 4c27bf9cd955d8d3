//! `callbacks SIDE NUMBER [COUNT]` does one piece of work, `raw` or `safe`, and prints the
//! nanoseconds of CPU that it took to standard error. `callbacks` alone lists the work.
//! Every callback has state of its own, so that a closure is never zero-sized.

mod raw;
mod safe;

use std::cell::Cell;
use std::{env, io};

use rustix::time::{ClockId, clock_gettime};

/// Timers are made this many at a time, so that the loop's own cost does not hide theirs.
const BATCH: u64 = 100;

type Counter = &'static Cell<u64>;
type Work = (
    &'static str,
    u64,
    fn(u64, Counter),
    fn(u64, Counter) -> io::Result<()>,
);

const ALL: &[Work] = &[
    (
        "Fire and close a timer",
        1_000_000,
        raw::timers,
        safe::timers,
    ),
    ("Run an idle callback", 200_000, raw::idle, safe::idle),
    ("Run a job", 5000, raw::jobs, safe::jobs),
    ("Get a file's metadata", 5000, raw::stats, safe::stats),
    ("Stream 64 B", 50_000, raw::stream::<64>, safe::stream::<64>),
    (
        "Stream 64 KiB",
        10_000,
        raw::stream::<65_536>,
        safe::stream::<65_536>,
    ),
    ("UDP, 64 B", 30_000, raw::udp::<64>, safe::udp::<64>),
    (
        "UDP, 32 KiB",
        10_000,
        raw::udp::<32_768>,
        safe::udp::<32_768>,
    ),
    ("Catch a signal", 30_000, raw::signals, safe::signals),
    ("Run a child", 300, raw::children, safe::children),
];

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [side, number, count @ ..] = &arguments[..] else {
        ALL.iter().for_each(|work| println!("{}", work.0));
        return Ok(());
    };
    let (_, usual, raw, safe) = ALL[number.parse::<usize>().expect("a number")];
    let count = count
        .first()
        .map_or(usual, |count| count.parse().expect("a count"));
    let calls: Counter = Box::leak(Box::default());
    let start = clock_gettime(ClockId::ProcessCPUTime);
    match &**side {
        "raw" => raw(count, calls),
        "safe" => safe(count, calls)?,
        other => panic!("no side is named {other}"),
    }
    let took = clock_gettime(ClockId::ProcessCPUTime) - start;
    assert_eq!(calls.get(), count);
    eprintln!("{}", took.tv_sec * 1_000_000_000 + took.tv_nsec);
    Ok(())
}

/// Counts a call, and says whether more are to come.
fn goes_on(count: u64, calls: Counter) -> bool {
    calls.update(|calls| calls + 1);
    calls.get() < count
}
