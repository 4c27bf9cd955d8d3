//! Prints what changes in a directory, until SIGINT or SIGTERM: `watch_events DIRECTORY`.

#![forbid(unsafe_code)]

use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use await_uv::safe_uv::error_text;
use await_uv::{FsEvent, Shutdown, Stdout, block_on, timeout};
use futures::{FutureExt, select_biased};

// ANCHOR: report
async fn report(path: &OsStr, output: &mut Stdout) -> io::Result<()> {
    let about_path = |error| io::Error::other(format!("{path:?}: {}", error_text(&error)));
    let mut watcher = FsEvent::watch(path).map_err(about_path)?;
    let mut line = format!("watching {path:?}\n");
    loop {
        let written = output.write(line.as_bytes()).await;
        written.map_err(|error| io::Error::other(format!("standard output: {error}")))?;
        let change = watcher.changed().await.map_err(about_path)?;
        line = match change.name {
            Some(name) if change.renamed => format!("rename {name:?}\n"),
            Some(name) => format!("change {name:?}\n"),
            None => "anything may have changed\n".into(),
        };
    }
}
// ANCHOR_END: report

async fn run(path: OsString) -> io::Result<ExitCode> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let mut output = Stdout::new()?;
    select_biased! {
        _ = shutdown.requested().fuse() => {}
        result = report(&path, &mut output).fuse() => result?,
    }
    // An empty write waits for the line in hand.
    Ok(
        match timeout(Duration::from_secs(1), output.write(b"")).await {
            Ok(Ok(())) => ExitCode::SUCCESS,
            _ => ExitCode::FAILURE,
        },
    )
}

fn main() -> ExitCode {
    let [path] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        let _ = writeln!(io::stderr(), "usage: watch_events DIRECTORY");
        return ExitCode::from(2);
    };
    let ended = block_on(run(path.clone())).and_then(|code| code);
    ended.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "watch_events: {error}");
        ExitCode::FAILURE
    })
}
