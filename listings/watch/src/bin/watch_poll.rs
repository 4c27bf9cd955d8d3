//! Reports changes to a path by polling it: `watch_poll PATH [MILLISECONDS]`.

#![forbid(unsafe_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::num::NonZeroU32;
use std::process::{self, ExitCode};
use std::time::Duration;

use await_uv::safe_uv::error_text;
use await_uv::{FsPoll, Shutdown, Stdout, block_on, fs, timeout};
use futures::future::join;
use futures::{FutureExt, select_biased};

// ANCHOR: report
async fn report(path: &OsStr, interval: Duration, output: &mut Stdout) -> io::Result<()> {
    let mut poller = FsPoll::watch(path, interval)?;
    let mut old = fs::metadata(path).await.ok();
    loop {
        let new = poller.changed().await;
        let line = match (&old, &new) {
            (_, Err(error)) => error_text(error),
            (None, Ok(new)) => format!("appeared, {} bytes", new.len()),
            (Some(old), Ok(new)) if old.identity() != new.identity() => {
                format!("replaced, {} bytes", new.len())
            }
            (Some(old), Ok(new)) if old.len() != new.len() => {
                format!("resized from {} to {} bytes", old.len(), new.len())
            }
            _ => "touched".into(),
        };
        old = new.ok();
        let written = output.write(format!("{line}\n").as_bytes()).await;
        written.map_err(|error| io::Error::other(format!("standard output: {error}")))?;
    }
}
// ANCHOR_END: report

async fn run(path: OsString, interval: Duration) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let mut output = Stdout::new()?;
    select_biased! {
        _ = shutdown.requested().fuse() => {}
        result = report(&path, interval, &mut output).fuse() => result?,
    }
    // An empty write waits for the line in hand. If the disk has stopped
    // answering, `block_on` would wait for the poller's `stat`, so try one first.
    let unfinished = join(output.write(b""), fs::metadata(&path));
    match timeout(Duration::from_secs(1), unfinished).await {
        Ok((written, _)) => written,
        Err(_) => process::exit(1),
    }
}

fn main() -> ExitCode {
    let Some((path, milliseconds)) = arguments() else {
        let _ = writeln!(io::stderr(), "usage: watch_poll PATH [MILLISECONDS]");
        return ExitCode::from(2);
    };
    let interval = Duration::from_millis(milliseconds.into());
    if let Ok(Err(error)) | Err(error) = block_on(run(path, interval)) {
        let _ = writeln!(io::stderr(), "watch_poll: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn arguments() -> Option<(OsString, u32)> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [path] => Some((path.clone(), 2000)),
        [path, ms] => Some((path.clone(), ms.to_str()?.parse::<NonZeroU32>().ok()?.get())),
        _ => None,
    }
}
