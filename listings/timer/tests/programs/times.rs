//! What holds of the measured times that the transcripts mask.

#[cfg(target_os = "linux")]
use std::fs::File;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use testkit::{Run, command};

/// The loop's clock is truncated to milliseconds, and may be coarse by one more.
const ROUNDING: u64 = 2;

fn numbers(program: &str, args: &[&str]) -> Vec<u64> {
    let output = command(program).args(args).run().success();
    output
        .split_whitespace()
        .filter_map(|word| word.parse().ok())
        .collect()
}

/// When each tick came, and when the loop thought that the next was due.
fn drift(args: &[&str]) -> (Vec<u64>, Vec<u64>) {
    let numbers = numbers(env!("CARGO_BIN_EXE_timer_drift"), args);
    assert_eq!(numbers.len(), 8);
    numbers.chunks(2).map(|pair| (pair[0], pair[1])).unzip()
}

#[test]
fn three_ticks_take_half_a_second() {
    let started = Instant::now();
    command(env!("CARGO_BIN_EXE_timer_ticks")).run().success();
    assert!(started.elapsed() >= Duration::from_millis(500 - ROUNDING));
}

#[test]
fn the_clock_stands_still_until_it_is_updated() {
    let numbers = numbers(env!("CARGO_BIN_EXE_timer_stale_clock"), &[]);
    assert_eq!(numbers[0], 0);
    assert!(numbers[2] >= 100 - ROUNDING, "{numbers:?}");
    assert!(numbers[3] >= 80 - ROUNDING, "{numbers:?}");
}

#[test]
fn the_callbacks_time_is_added_to_the_period() {
    let (at, due_in) = drift(&[]);
    assert_eq!(due_in, [50; 4]);
    assert!(
        at.windows(2).all(|t| t[1] - t[0] >= 67 - ROUNDING),
        "{at:?}"
    );
}

#[test]
fn updating_the_clock_shortens_the_wait() {
    let (_, due_in) = drift(&["update"]);
    assert!(due_in.iter().all(|&ms| ms <= 33 + ROUNDING), "{due_in:?}");
}

#[test]
fn missed_ticks_are_not_made_up() {
    let (at, due_in) = drift(&["stall"]);
    assert_eq!(due_in, [50; 4]);
    for (later, least) in at[1..].iter().zip([230, 280, 330]) {
        assert!(later - at[0] >= least - ROUNDING, "{at:?}");
    }
}

#[test]
fn the_ticker_accounts_for_every_tick() {
    let numbers = numbers(env!("CARGO_BIN_EXE_timer_fixed_rate"), &[]);
    assert_eq!(numbers.len(), 6 * 3);
    let mut last = 0;
    for line in numbers.chunks(3) {
        let (number, at, missed) = (line[0], line[1], line[2]);
        assert_eq!(number, last + missed + 1);
        assert!(at >= 50 * number, "{numbers:?}");
        last = number;
    }
    let missed_after_the_stall = numbers[3 * 3 + 2];
    assert!(missed_after_the_stall >= 1, "{numbers:?}");
}

/// How long the loop asked to sleep, each time, after each line of output.
/// Load can make a sleep last longer, but cannot make the loop ask for more.
fn sleeps(program: &str, args: &[&str]) -> Vec<Vec<u64>> {
    let mut strace = Command::new("strace");
    strace.args(["-e", "trace=write,epoll_pwait", "-e", "raw=epoll_pwait"]);
    strace.stdout(Stdio::null()).stderr(Stdio::piped());
    let traced = strace.arg(program).args(args).run();
    assert!(traced.status.success(), "{}", traced.stderr);
    let mut lines: Vec<Vec<u64>> = Vec::new();
    for call in traced.stderr.lines() {
        if call.starts_with("write(1,") {
            lines.push(Vec::new());
        } else if let (true, Some(line)) = (call.starts_with("epoll_pwait("), lines.last_mut()) {
            let timeout = call.split(", ").nth(3).unwrap().trim_start_matches("0x");
            line.push(u64::from_str_radix(timeout, 16).unwrap());
        }
    }
    lines
}

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn drift_comes_from_a_full_sleep_after_the_work() {
    let longest = |args| {
        sleeps(env!("CARGO_BIN_EXE_timer_drift"), args)
            .concat()
            .into_iter()
            .max()
    };
    assert_eq!(longest(&[]), Some(50));
    assert_eq!(longest(&["stall"]), Some(50));
    assert!(longest(&["update"]).unwrap() <= 33 + ROUNDING);
}

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn the_ticker_takes_its_work_off_its_sleep() {
    let sleeps = sleeps(env!("CARGO_BIN_EXE_timer_fixed_rate"), &[]);
    assert!(
        sleeps.concat().into_iter().max().unwrap() <= 33,
        "{sleeps:?}"
    );
    assert_eq!(sleeps[2], [0], "the stall leaves a tick overdue");
}

#[test]
#[ignore = "needs strace; run by `cargo xtask test`"]
fn a_timer_on_a_stale_clock_fires_with_no_sleep() {
    let sleeps = sleeps(env!("CARGO_BIN_EXE_timer_stale_clock"), &[]);
    assert_eq!(sleeps.len(), 6);
    assert!(sleeps[1].is_empty(), "{sleeps:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_failed_write_is_reported() {
    for program in [
        env!("CARGO_BIN_EXE_timer_fixed_rate"),
        env!("CARGO_BIN_EXE_timer_debounce"),
    ] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let error = command(program).stdout(full).run().failure(1);
        assert!(error.contains("No space left"), "{error}");
    }
}
