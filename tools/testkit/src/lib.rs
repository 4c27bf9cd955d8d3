//! What the listings' tests share: running a program with a time limit, under
//! valgrind when asked, and comparing it with its transcripts.

pub mod compile_fail;
mod process;
pub mod scenario;
pub mod server;
pub mod transcript;
pub mod valgrind;

use std::io;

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
