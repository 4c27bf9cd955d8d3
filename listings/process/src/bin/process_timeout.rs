//! Runs a program with a time limit: `process_timeout SECONDS PROGRAM [ARG...]`.
//!
//! At the limit it sends SIGTERM, and SIGKILL a second later. The exit status is
//! then 124, and otherwise the child's. On Linux, the limit covers every process that
//! the command starts, and this program ends when the last of them has.

#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{Stdio, safe_uv, sleep};
use futures::{FutureExt, select_biased};
use process_tools::{Abort, Job, conclude, ending, exit_code, on_loop, usage};

const USAGE: &str =
    "process_timeout SECONDS PROGRAM [ARG...], with SECONDS above 0, such as 5 or 0.5";

fn main() -> ExitCode {
    conclude("process_timeout", |words| {
        match (words.first().and_then(|word| parse(word)), words.len()) {
            (Some(limit), 2..) => on_loop(run(limit, words[1..].to_vec())),
            _ => usage(USAGE),
        }
    })
}

fn parse(seconds: &OsStr) -> Option<Duration> {
    let limit = Duration::try_from_secs_f64(seconds.to_str()?.parse().ok()?);
    limit.ok().filter(|limit| !limit.is_zero())
}

async fn run(limit: Duration, words: Vec<OsString>) -> Result<u8, Abort> {
    let (mut job, mut signals) = Job::new()?;
    job.spawn(&words, [(); 3].map(|()| Stdio::inherit()))?;
    // ANCHOR: race
    let mut deadline = pin!(sleep(limit).fuse());
    let mut received = None;
    let (timed_out, request) = loop {
        let number = select_biased! {
            number = signals.recv().fuse() => number,
            _ = job.wait(received.is_none()).fuse() => break (false, libc::SIGTERM),
            () = deadline => break (true, libc::SIGTERM),
        };
        received = Some(number);
        if job.children[0].try_wait()?.is_some() {
            job.stop(libc::SIGTERM).await?; // Only its background jobs were left.
            return Err(Abort::Signal(number));
        } else if !safe_uv::Signal::could_be_typed(number) {
            break (false, number);
        }
    };
    job.stop(request).await?;
    // ANCHOR_END: race

    let ended = job.children[0].wait().await?;
    let (status, signal) = ending(ended);
    if timed_out {
        // An `ExitStatus` has no room for a signal on Windows, where the first is fatal.
        let signal = if cfg!(windows) { request } else { signal };
        let message = format!("timed out: status {status}, signal {signal}");
        Err(Abort::Error(124, message))
    } else if received == Some(signal) {
        Err(Abort::Signal(signal))
    } else if signal != 0 && received.is_none() {
        let message = format!("killed: status {status}, signal {signal}");
        Err(Abort::Error(exit_code(ended), message))
    } else {
        Ok(exit_code(ended))
    }
}
