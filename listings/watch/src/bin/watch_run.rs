//! Runs a command, and again after each change: `watch_run FILE... -- COMMAND [ARG...]`.
//!
//! A signal to stop is passed on to the command and, on Linux and macOS, its descendants.
//! They are killed two seconds later, or on a second request.

#![forbid(unsafe_code)]

use std::ffi::{OsStr, OsString, c_int};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::{Duration, SystemTime};
use std::{env, fs, iter};

use await_uv::safe_uv::{Signal, error_text};
use await_uv::{Child, Command, FsEvent, Shutdown, Stdout, block_on, timeout};
use futures::future::select_all;
use futures::{FutureExt, select_biased};

/// How long the files must be left alone before the command runs.
const QUIET: Duration = Duration::from_millis(100);
/// How long a change waits for that quiet, and a last message for its reader.
const LONGEST: Duration = Duration::from_secs(1);
/// How often the files are compared, in case an event was lost.
const COMPARE: Duration = Duration::from_millis(500);
/// How long the command has between a signal and SIGKILL.
const GRACE: Duration = Duration::from_secs(2);
/// The `libc` crate lacks this on Windows, where libuv gives it the same number.
const SIGKILL: c_int = 9;

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let mut parts = arguments.splitn(2, |argument| argument == "--");
    let (Some(files @ [_, ..]), Some(words @ [_, ..])) = (parts.next(), parts.next()) else {
        let _ = writeln!(io::stderr(), "usage: watch_run FILE... -- COMMAND [ARG...]");
        return ExitCode::from(2);
    };
    let (files, words): (Vec<_>, _) = (files.iter().map(PathBuf::from).collect(), words.to_vec());
    let ended = block_on(async move {
        let Err(error) = run(&files, &words).await else {
            return ExitCode::SUCCESS;
        };
        complain(&error).await;
        ExitCode::FAILURE
    });
    ended.unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "watch_run: {error}");
        ExitCode::FAILURE
    })
}

async fn run(files: &[PathBuf], words: &[OsString]) -> io::Result<()> {
    for file in files {
        let problem = match fs::metadata(file) {
            Ok(metadata) if metadata.is_dir() => "is a directory; name the files in it".into(),
            Ok(_) => continue,
            Err(error) => error.to_string(),
        };
        return Err(io::Error::other(format!("{file:?}: {problem}")));
    }
    let signals = [libc::SIGINT, libc::SIGTERM].into_iter();
    #[cfg(unix)] // Under `nohup`, a hang-up stays ignored.
    let signals = signals
        .chain([libc::SIGQUIT])
        .chain((!Signal::is_ignored(libc::SIGHUP)).then_some(libc::SIGHUP));
    let mut shutdown = Shutdown::on(signals)?;
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let descendants = await_uv::Descendants::adopt()?;
    let (mut child, mut output) = (None, Stdout::new()?);

    let (number, result) = select_biased! {
        number = shutdown.requested().fuse() => (number, Ok(())),
        result = rerun(files, words, &mut child, &mut output).fuse() => (libc::SIGTERM, result),
    };
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    let stop = async |number, grace| descendants.stop(number, grace).await.map(drop);
    #[cfg(not(any(target_os = "linux", target_os = "macos")))]
    let stop = async |number, grace| stop_alone(child.as_ref(), number, grace).await;
    // Ctrl-C has reached the command already, and a second one could cut its drain short.
    let has_it = Signal::could_be_typed(number);
    let number = if has_it { 0 } else { number };
    select_biased! {
        stopped = stop(number, GRACE).fuse() => stopped?,
        _ = shutdown.repeated().fuse() => stop(SIGKILL, Duration::ZERO).await?,
    }
    let reported = timeout(LONGEST, report(&mut child, &mut output)).await;
    let gave_up = io::Error::other("gave up waiting for the command or for standard output");
    result.and(reported.unwrap_or(Err(gave_up)))
}

/// Ends only on an error. It leaves in `child` a command that may still be running.
// ANCHOR: rerun
async fn rerun(
    files: &[PathBuf],
    words: &[OsString],
    child: &mut Option<Child>,
    output: &mut Stdout,
) -> io::Result<()> {
    let mut is_first = true;
    loop {
        let mut saves = Saves::watch(files)?;
        match Command::new(&words[0]).args(&words[1..]).spawn() {
            Ok(started) => *child = Some(started),
            Err(error) => {
                let message = format!("cannot run {:?}: {}", words[0], error_text(&error));
                match error.kind() {
                    ErrorKind::NotFound if is_first => return Err(io::Error::other(message)),
                    // No event comes when a writer closes the program, so try again soon.
                    ErrorKind::ExecutableFileBusy => saves.seen.clear(),
                    _ => {}
                }
                complain(&io::Error::other(message)).await;
            }
        }
        is_first = false;
        report(child, output).await?;
        saves.next().await;
    }
}
// ANCHOR_END: rerun

/// Waits for the command and says how it ended. With none, waits for an earlier report.
async fn report(child: &mut Option<Child>, output: &mut Stdout) -> io::Result<()> {
    let line = match child {
        Some(child) => format!("-- {}\n", ending(child.wait().await?)),
        None => String::new(),
    };
    *child = None;
    let written = output.write(line.as_bytes()).await;
    written.map_err(|error| io::Error::other(format!("standard output: {error}")))
}

fn ending(status: ExitStatus) -> String {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return format!("killed by signal {signal}");
    }
    format!("exited with status {}", status.code().unwrap_or(1) as u32)
}

async fn complain(error: &io::Error) {
    if let Ok(mut errors) = Stdout::stderr() {
        let line = format!("watch_run: {error}\n");
        let _ = timeout(LONGEST, errors.write(line.as_bytes())).await;
    }
}

/// Where descendants cannot be found, only the command itself is stopped.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
async fn stop_alone(child: Option<&Child>, number: c_int, grace: Duration) -> io::Result<()> {
    let Some(child) = child else { return Ok(()) };
    let _ = child.signal(number); // It may have ended already.
    let since = std::time::Instant::now();
    while child.try_wait()?.is_none() {
        if since.elapsed() >= grace {
            return child.signal(SIGKILL);
        }
        await_uv::sleep(QUIET).await;
    }
    Ok(())
}

/// What has happened to some files since this was made.
struct Saves<'a> {
    files: &'a [PathBuf],
    /// Each is on a directory, and comes with the name that it waits for.
    watchers: Vec<(FsEvent, OsString)>,
    seen: Vec<Option<Stamp>>,
}

impl<'a> Saves<'a> {
    // ANCHOR: watch
    fn watch(files: &'a [PathBuf]) -> io::Result<Self> {
        let follow = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        // Linux follows no more than 40 links.
        let steps = |file: &PathBuf| iter::successors(Some(file.clone()), follow).take(1 + 40);
        let mut watchers = Vec::new();
        for path in files.iter().flat_map(steps) {
            match FsEvent::watch(path.with_file_name(".")) {
                Ok(watcher) => {
                    watchers.push((watcher, path.file_name().unwrap_or_default().into()))
                }
                // The directory is missing. A comparison will notice when the file is back.
                Err(e) if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                Err(e) => return Err(io::Error::other(format!("cannot watch {path:?}: {e}"))),
            }
        }
        let seen = files.iter().map(stamp).collect();
        Ok(Self {
            files,
            watchers,
            seen,
        })
    }
    // ANCHOR_END: watch

    // ANCHOR: next
    /// Waits for a change, and then for quiet.
    async fn next(&mut self) {
        while timeout(COMPARE, self.event()).await.is_err() && !self.differ() {}
        let quiet = async { while timeout(QUIET, self.event()).await.is_ok() {} };
        let _ = timeout(LONGEST, quiet).await;
    }
    // ANCHOR_END: next

    /// Waits for an event about one of the files, or about a directory that holds one.
    async fn event(&mut self) {
        if self.watchers.is_empty() {
            return std::future::pending().await;
        }
        loop {
            let each = self.watchers.iter_mut();
            select_all(each.map(|(watcher, name)| Box::pin(named(watcher, name)))).await;
            // On Windows, reading a file can bring an event too, so the command could set itself off.
            if !cfg!(windows) || self.differ() {
                return;
            }
        }
    }

    fn differ(&self) -> bool {
        self.files.iter().map(stamp).collect::<Vec<_>>() != self.seen
    }
}

// ANCHOR: named
async fn named(watcher: &mut FsEvent, wanted: &OsStr) {
    loop {
        // An error, or an event with no name, is left to the comparison.
        let name = watcher.changed().await.ok().and_then(|change| change.name);
        if name.is_some_and(|name| name == wanted || name == ".") {
            return;
        }
    }
}
// ANCHOR_END: named

/// A file's inode, size and modification time.
type Stamp = (u64, u64, SystemTime);

fn stamp(path: impl AsRef<Path>) -> Option<Stamp> {
    let metadata = fs::metadata(path).ok()?;
    #[cfg(unix)]
    let inode = std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(windows)]
    let inode = 0; // std does not offer its counterpart
    Some((inode, metadata.len(), metadata.modified().ok()?))
}
