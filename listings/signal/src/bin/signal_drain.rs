//! Counts the bytes in each file, one file at a time: `signal_drain FILE...`.
//!
//! After one SIGINT or SIGTERM it finishes the file in hand, if that takes under
//! five seconds. Another signal, half a second or more later, ends it at once.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::env;
use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::process::{self, ExitCode};
use std::time::Duration;

use await_uv::{Shutdown, Stdout, block_on, sleep, spawn_blocking, timeout};
use futures::future::join;
use futures::{FutureExt, select_biased};

/// How long a drain waits for the file in hand.
const DRAIN: Duration = Duration::from_secs(5);

type Queue = RefCell<VecDeque<PathBuf>>;

fn main() -> ExitCode {
    let waiting = Queue::new(env::args_os().skip(1).map(PathBuf::from).collect());
    if waiting.borrow().is_empty() {
        let _ = writeln!(io::stderr(), "usage: signal_drain FILE...");
        return ExitCode::from(2);
    }
    let ended = block_on(run(waiting)).and_then(|code| code);
    ExitCode::from(ended.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "signal_drain: {error}");
        1
    }))
}

// ANCHOR: run
async fn run(waiting: Queue) -> io::Result<u8> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let mut work = pin!(count_each(&waiting).fuse());
    let number = select_biased! {
        code = work => return code,
        number = shutdown.requested().fuse() => number,
    };
    let skipped = waiting.take().len();
    let notice = format!("finishing this file, skipping {skipped}; signal again to quit now");
    select_biased! {
        (code, ()) = join(work, mention(&notice)).fuse() => {
            if let Err(error) = code {
                mention(&error.to_string()).await;
            }
            Ok(128 + number as u8)
        }
        number = shutdown.repeated().fuse() => process::exit(128 + number),
        () = sleep(DRAIN).fuse() => {
            mention("gave up waiting for a file").await;
            process::exit(1)
        }
    }
}
// ANCHOR_END: run

/// Returns 1 if a file could not be read, and otherwise 0.
async fn count_each(waiting: &Queue) -> io::Result<u8> {
    let (mut output, mut errors, mut code) = (Stdout::new()?, Stdout::stderr()?, 0);
    let mut say = async |line: String| {
        let written = output.write(line.as_bytes()).await;
        written.map_err(|error| io::Error::other(format!("standard output: {error}")))
    };
    let next = || waiting.borrow_mut().pop_front();
    while let Some(path) = next() {
        let name = format!("{path:?}");
        say(format!("reading {name}\n")).await?;
        match spawn_blocking(|| io::copy(&mut File::open(path)?, &mut io::sink())).await {
            Ok(bytes) => say(format!("{name}: {bytes} bytes\n")).await?,
            Err(error) => {
                let line = format!("signal_drain: {name}: {error}\n");
                let _ = errors.write(line.as_bytes()).await;
                code = 1;
            }
        }
    }
    Ok(code)
}

/// Writes to standard error, but does not let a stalled reader hold up a stop for long.
async fn mention(message: &str) {
    if let Ok(mut errors) = Stdout::stderr() {
        let line = format!("signal_drain: {message}\n");
        let _ = timeout(Duration::from_secs(1), errors.write(line.as_bytes())).await;
    }
}
