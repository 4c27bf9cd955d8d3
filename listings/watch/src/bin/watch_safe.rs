//! Prints a file whenever its contents change, until SIGINT or SIGTERM: `watch_safe FILE [MS]`.
//!
//! Without an event, it still reads the file every `MS` milliseconds, or every two seconds.

#![forbid(unsafe_code)]

use std::env;
use std::fs::File;
use std::future::Future;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{self, Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{FsEvent, Signal, Stdout, block_on, sleep, spawn_blocking, timeout};
use futures::future::{Either, select};

/// How long a writer gets to finish.
const SETTLE: Duration = Duration::from_millis(100);

// ANCHOR: follow
async fn follow(file: &Path, recheck: Duration) -> io::Result<()> {
    let file = path::absolute(file)?;
    let (Some(directory), Some(name)) = (file.parent(), file.file_name()) else {
        return Err(io::Error::other("not a file's name"));
    };
    let mut watcher = FsEvent::watch(directory)?;
    let (mut output, mut shown) = (Stdout::new()?, None);
    loop {
        let path = file.clone();
        let contents = match spawn_blocking(move || read_regular(&path)).await {
            Err(error) if error.kind() == ErrorKind::InvalidInput => return Err(error),
            result => result.map_err(|error| error.to_string()),
        };
        if shown.as_ref() != Some(&contents) {
            let line = match &contents {
                Ok(bytes) => format!("{:?}\n", String::from_utf8_lossy(bytes)),
                Err(cause) => format!("cannot read it: {cause}\n"),
            };
            output.write(line.as_bytes()).await?;
            shown = Some(contents);
        }
        let touched = async {
            while let Ok(change) = watcher.changed().await {
                if change.name.is_none_or(|changed| changed == name) {
                    break;
                }
            }
        };
        let _ = timeout(recheck, touched).await;
        sleep(SETTLE).await;
    }
}
// ANCHOR_END: follow

/// Refuses a pipe or a device, whose read might never end, and would hold up our exit.
fn read_regular(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::new(
            ErrorKind::InvalidInput,
            "not a regular file",
        ));
    }
    let (mut options, mut bytes) = (File::options(), Vec::new());
    // The name may have passed to a pipe since we looked.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NONBLOCK);
    options.read(true).open(path)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

async fn until_signalled(job: impl Future<Output = io::Result<()>>) -> io::Result<()> {
    let mut interrupt = Signal::new(libc::SIGINT)?;
    let mut terminate = Signal::new(libc::SIGTERM)?;
    let (interrupted, terminated) = (pin!(interrupt.recv()), pin!(terminate.recv()));
    let job = pin!(job);
    match select(select(interrupted, terminated), job).await {
        Either::Left(_) => Ok(()),
        Either::Right((result, _)) => result,
    }
}

fn main() -> ExitCode {
    let Some((file, recheck)) = arguments() else {
        let _ = writeln!(io::stderr(), "usage: watch_safe FILE [MS]");
        return ExitCode::from(2);
    };
    let context = format!("cannot follow {file:?}");
    match block_on(until_signalled(async move { follow(&file, recheck).await })) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) | Err(error) => {
            let _ = writeln!(io::stderr(), "watch_safe: {context}: {error}");
            ExitCode::FAILURE
        }
    }
}

fn arguments() -> Option<(PathBuf, Duration)> {
    let (file, ms) = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [file] => (file.into(), 2000),
        [file, ms] => (file.into(), ms.to_str()?.parse().ok()?),
        _ => return None,
    };
    Some((file, Duration::from_millis(ms)))
}
