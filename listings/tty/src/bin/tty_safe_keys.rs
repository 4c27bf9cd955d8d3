//! Prints each byte that you type, in raw mode, and puts the terminal back afterwards.
//!
//! Unix only: so is `await_uv::Tty`.

#![forbid(unsafe_code)]

use std::env;
use std::ffi::c_int;
use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;

use await_uv::{Signal, Stdout, Tty, block_on, safe_uv};
use futures::future::{Either, select, select_all};

const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;

// ANCHOR: keys
/// Returns the signal that should end the process, if any.
async fn show_keys() -> io::Result<Option<c_int>> {
    let (mut terminal, mut output) = (Tty::stdin()?, Stdout::new()?);
    terminal.set_raw_mode(true)?;
    output.write(b"q quits\n").await?;
    while let Some(bytes) = terminal.read().await? {
        for &byte in bytes.iter() {
            let line = match byte {
                b'q' | CTRL_D => return Ok(None),
                CTRL_C => return Ok(Some(libc::SIGINT)),
                _ => format!("{byte:3} {}\n", byte.escape_ascii()),
            };
            output.write(line.as_bytes()).await?;
        }
    }
    Ok(None)
}
// ANCHOR_END: keys

/// A signal that killed the process would run no destructors. This drops the terminal first.
async fn until_signalled() -> io::Result<Option<c_int>> {
    let mut numbers = vec![libc::SIGHUP, libc::SIGINT, libc::SIGQUIT];
    numbers.retain(|&number| !safe_uv::Signal::is_ignored(number));
    numbers.push(libc::SIGTERM);
    let signals: io::Result<Vec<_>> = numbers.iter().copied().map(Signal::new).collect();
    let mut signals = signals?;
    let any = select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv())));
    let keys = pin!(show_keys());
    let first = select(any, keys).await;
    match first {
        Either::Left((((), index, _), _)) => Ok(Some(numbers[index])),
        Either::Right((result, _)) => result,
    }
}

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        let _ = writeln!(io::stderr(), "usage: tty_safe_keys");
        return ExitCode::from(2);
    }
    match block_on(until_signalled()) {
        Ok(Ok(None)) => ExitCode::SUCCESS,
        Ok(Ok(Some(number))) => {
            // The parent sees the true cause, unless the signal is ignored.
            let _ = safe_uv::Signal::raise(number);
            ExitCode::from(128 + number as u8)
        }
        Ok(Err(error)) | Err(error) => {
            let _ = writeln!(io::stderr(), "tty_safe_keys: {error}");
            ExitCode::FAILURE
        }
    }
}
