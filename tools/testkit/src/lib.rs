//! What the listings' tests share: running a program with a time limit, under
//! valgrind when asked, and comparing it with its transcripts.
//!
//! Tests assert order and lower bounds, never speed, and use loopback only. Make a program
//! deterministic by cause: start B from A's callback, and bind `127.0.0.1:0`. A program reaches
//! valgrind through [`command`], and library code only through [`scenarios!`].

pub mod compile_fail;
mod process;
pub mod scenario;
pub mod server;
pub mod transcript;
pub mod valgrind;

use std::time::Duration;
use std::{io, panic};

pub use process::{Finished, Run, Running, command, time_limit, wait_until};

/// Makes one call on a socket that has a timeout, as `read_exact` would. Linux does
/// not restart such a call after a signal, even the `SIGCHLD` of another test's child.
pub fn uninterrupted<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}

/// Bytes in which a lost or repeated piece shows.
pub fn pattern(length: usize) -> Vec<u8> {
    let mut bytes = Vec::from_iter(0..251).repeat(length.div_ceil(251));
    bytes.truncate(length);
    bytes
}

/// For a test that has to act within a timeout that it gives to a program. A slow machine can
/// miss the `shortest`, so only a failure at three and at nine times that too is the program's.
pub fn at_any_pace(shortest: Duration, test: fn(Duration)) {
    let passes = |factor| panic::catch_unwind(|| test(shortest * factor)).is_ok();
    if !passes(1) && !passes(3) {
        test(shortest * 9);
    }
}
