//! Keeps a file named `busy` for as long as it runs, and removes it when told to stop.
//!
//! Unix only: Windows never sends SIGTERM.

#![forbid(unsafe_code)]

#[cfg(not(unix))]
compile_error!("this program is for Unix only");

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::ExitCode;

use await_uv::{Shutdown, Stdout, block_on};
use futures::future::pending;
use futures::{FutureExt, select_biased};

// ANCHOR: tidy
async fn run() -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    File::create_new("busy").map_err(|e| io::Error::other(format!("busy: {e}")))?;
    let result = select_biased! {
        _ = shutdown.requested().fuse() => Ok(()),
        result = work().fuse() => result,
    };
    fs::remove_file("busy").and(result)
}
// ANCHOR_END: tidy

/// Stands for work that never ends by itself.
async fn work() -> io::Result<()> {
    Stdout::new()?.write(b"working\n").await?;
    pending().await
}

fn main() -> ExitCode {
    if let Ok(Err(error)) | Err(error) = block_on(run()) {
        let _ = writeln!(io::stderr(), "signal_tidy: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
