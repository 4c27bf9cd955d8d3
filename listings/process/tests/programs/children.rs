//! The programs that run a command: large output, limits, signals and failures.
#![cfg(unix)]

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use testkit::{Run, command};

const CAPTURE: &str = env!("CARGO_BIN_EXE_process_capture");
const FEED: &str = env!("CARGO_BIN_EXE_process_feed");
const LAUNCH: &str = env!("CARGO_BIN_EXE_process_launch");
const PIPELINE: &str = env!("CARGO_BIN_EXE_process_pipeline");
const TIMEOUT: &str = env!("CARGO_BIN_EXE_process_timeout");

#[test]
fn wrong_usage_is_refused() {
    let cases: [(_, &[_]); 6] = [
        (CAPTURE, &[]),
        (FEED, &[]),
        (LAUNCH, &[]),
        (PIPELINE, &["true", "|"]),
        (TIMEOUT, &["5"]),
        (TIMEOUT, &["-1", "true"]),
    ];
    for (program, arguments) in cases {
        let message = command(program).args(arguments).run().failure(2);
        assert!(message.starts_with("usage"), "{message}");
    }
}

#[test]
fn a_missing_program_is_named() {
    for (program, before) in [(FEED, None), (LAUNCH, None), (TIMEOUT, Some("5"))] {
        let message = command(program)
            .args(before)
            .arg("./absent")
            .run()
            .failure(127);
        assert!(message.contains("./absent: no such file"), "{message}");
    }
}

#[test]
fn capture_reads_both_pipes_at_once() {
    let script = "head -c 1000000 /dev/zero >&2; head -c 2000000 /dev/zero";
    let report = command(CAPTURE).args(["sh", "-c", script]).run().success();
    assert_eq!(report.matches('\0').count(), 3_000_000);
    assert!(report.starts_with("[stdout: 2000000 bytes]"));
}

#[test]
fn capture_keeps_output_that_follows_the_exit() {
    // The shell's pid exists until the listing has reaped it.
    let script = "{ while kill -0 $$ 2>/dev/null; do sleep 0.01; done; sleep 0.05; echo late; } &";
    let report = command(CAPTURE).args(["sh", "-c", script]).run().success();
    assert!(report.contains("\nlate\n"), "{report}");
}

#[test]
fn capture_waits_for_an_exit_that_follows_eof() {
    let script = "exec >&- 2>&-; sleep 0.05; exit 7";
    assert_eq!(
        command(CAPTURE).args(["sh", "-c", script]).run().failure(7),
        ""
    );
}

#[test]
fn capture_kills_a_child_that_prints_too_much() {
    let script = "cat /dev/zero; exec sleep 600";
    let message = command(CAPTURE).args(["sh", "-c", script]).run().failure(1);
    assert!(message.contains("more than 64 MiB"), "{message}");
}

/// Some of these limits make `uv_spawn` fail while it sets up the pipes. Not under
/// valgrind, which lets `socketpair` pass the limit and then refuses the `close`.
#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: it counts epoll's descriptors"
)]
fn capture_reports_running_out_of_descriptors() {
    for limit in 9..=24 {
        let mut command = Command::new(CAPTURE);
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        // SAFETY: the closure makes two system calls on a local struct.
        unsafe {
            command.pre_exec(move || {
                let mut limits = std::mem::zeroed();
                libc::getrlimit(libc::RLIMIT_NOFILE, &mut limits);
                limits.rlim_cur = limit;
                match libc::setrlimit(libc::RLIMIT_NOFILE, &limits) {
                    0 => Ok(()),
                    _ => Err(io::Error::last_os_error()),
                }
            });
        }
        let finished = command.arg("true").run();
        if limit <= 12 || !finished.status.success() {
            let message = finished.failure(126);
            assert!(message.contains("too many open files"), "{message}");
        }
    }
}

#[test]
fn feed_ends_an_empty_input() {
    let count = command(FEED).args(["wc", "-c"]).run().success();
    assert_eq!(count.trim(), "0");
}

#[test]
fn feed_refuses_endless_input() {
    let zeroes = File::open("/dev/zero").unwrap();
    let message = command(FEED).arg("cat").stdin(zeroes).run().failure(1);
    assert!(message.contains("more than 64 MiB"), "{message}");
}

#[test]
fn feed_does_not_wait_for_a_grandchild_that_never_reads() {
    let script = "exec 3<&0; sleep 600 >/dev/null 2>&1 & exit 4";
    let mut feed = command(FEED)
        .args(["sh", "-c", script])
        .stdin(Stdio::piped())
        .start();
    feed.take_stdin().write_all(&vec![0; 4 << 20]).unwrap();
    assert_eq!(feed.wait().failure(4), "");
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: it writes to /dev/full"
)]
fn a_full_disk_is_reported() {
    for program in [CAPTURE, FEED] {
        let full = File::create("/dev/full").unwrap();
        let message = command(program)
            .args(["echo", "hello"])
            .stdout(full)
            .run()
            .failure(1);
        assert!(message.contains("no space left"), "{message}");
    }
}

/// The shell has the whole limit, a second, in which to reach its `trap`.
#[test]
fn timeout_kills_a_child_that_ignores_sigterm() {
    let script = "trap '' TERM; echo ready; exec sleep 600";
    let started = Instant::now();
    let finished = command(TIMEOUT).args(["1", "sh", "-c", script]).run();
    assert_eq!(finished.stdout, b"ready\n");
    let message = finished.failure(124);
    assert!(message.ends_with("status 0, signal 9\n"), "{message}");
    assert!(started.elapsed() >= Duration::from_millis(1990));
}
