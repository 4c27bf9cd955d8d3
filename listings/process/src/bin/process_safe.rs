//! Runs a command in one of three ways: `process_safe capture|feed|pipeline PROGRAM [ARG...]`.
//!
//! The exit status is the command's. On Linux, a signal or an error ends all of its processes.
//!
//! Unix only: it passes signals on to the command.

#![forbid(unsafe_code)]

use std::env;
use std::ffi::OsString;
use std::future::Future;
use std::io::{self, ErrorKind, Write};
use std::os::unix::process::ExitStatusExt;
use std::pin::pin;
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use await_uv::{
    Child, Command, Descendants, Pipe, Signal, Stdin, Stdio, Stdout, block_on, safe_uv, timeout,
};
use futures::future::{Either, select, select_all, try_join, try_join3};

const LIMIT_MIB: usize = 64;
const GRACE: Duration = Duration::from_secs(1);
const USAGE: &str = "usage: process_safe capture|feed PROGRAM [ARG...]
       process_safe pipeline PROGRAM [ARG...] '|' PROGRAM [ARG...]";

fn main() -> ExitCode {
    let words: Vec<_> = env::args_os().skip(1).collect();
    let ended = block_on(async move { supervise(choose(&words)).await });
    ExitCode::from(ended.and_then(|code| code).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "process_safe: {error}");
        match error.kind() {
            ErrorKind::NotFound => 127,
            ErrorKind::PermissionDenied => 126,
            _ => 1,
        }
    }))
}

async fn choose(words: &[OsString]) -> io::Result<u8> {
    let rest = words.get(1..).unwrap_or_default();
    let halves: Vec<_> = rest.split(|word| word == "|").collect();
    match (words.first().and_then(|way| way.to_str()), &halves[..]) {
        (Some("capture"), _) if !rest.is_empty() => capture(rest).await,
        (Some("feed"), _) if !rest.is_empty() => feed(rest).await,
        (Some("pipeline"), [first @ [_, ..], second @ [_, ..]]) => pipeline(first, second).await,
        _ => {
            let _ = writeln!(io::stderr(), "{USAGE}");
            Ok(2)
        }
    }
}

// ANCHOR: capture
async fn capture(words: &[OsString]) -> io::Result<u8> {
    let mut child = launch(words, [Stdio::null(), Stdio::piped(), Stdio::piped()])?;
    let (out, err) = (collect(child.stdout.take()), collect(child.stderr.take()));
    let (status, out, err) = try_join3(child.wait(), out, err).await?;

    let mut output = Stdout::new()?;
    for (name, bytes) in [("stdout", out), ("stderr", err)] {
        let heading = format!("[{name}: {} bytes]\n", bytes.len());
        output.write(heading.as_bytes()).await?;
        output.write(&bytes).await?;
    }
    Ok(code_of(status))
}

fn launch(words: &[OsString], [stdin, stdout, stderr]: [Stdio; 3]) -> io::Result<Child> {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).kill_on_drop(true);
    let child = command.stdin(stdin).stdout(stdout).stderr(stderr).spawn();
    child.map_err(|e| io::Error::new(e.kind(), format!("cannot run {:?}: {e}", words[0])))
}
// ANCHOR_END: capture

async fn collect(pipe: Option<Pipe>) -> io::Result<Vec<u8>> {
    let (mut pipe, mut all) = (pipe.expect("it was piped"), Vec::new());
    while let Some(bytes) = pipe.read().await? {
        if all.len() + bytes.len() > LIMIT_MIB << 20 {
            let message = format!("more than {LIMIT_MIB} MiB of output");
            return Err(io::Error::other(message));
        }
        all.extend_from_slice(&bytes);
    }
    Ok(all)
}

async fn feed(words: &[OsString]) -> io::Result<u8> {
    let mut child = launch(words, [Stdio::piped(), Stdio::inherit(), Stdio::inherit()])?;
    let mut pipe = child.stdin.take().expect("it was piped");
    let copying = async move {
        let mut input = Stdin::new()?;
        while let Some(bytes) = input.read().await? {
            match pipe.write(&bytes).await {
                Err(error) if error.kind() == ErrorKind::BrokenPipe => break,
                written => written?,
            }
        }
        io::Result::Ok(()) // Dropping the pipe ends the child's input.
    };
    let (copying, exit) = (pin!(copying), pin!(child.wait()));
    match select(copying, exit).await {
        Either::Left((copied, exit)) => copied.map(|()| exit)?.await.map(code_of),
        Either::Right((status, _)) => status.map(code_of),
    }
}

async fn pipeline(first: &[OsString], second: &[OsString]) -> io::Result<u8> {
    let (reader, writer) = io::pipe()?;
    // Each `Command` closes our copy of its end when it is dropped.
    let mut first = launch(first, [Stdio::inherit(), writer.into(), Stdio::inherit()])?;
    let mut second = launch(second, [reader.into(), Stdio::inherit(), Stdio::inherit()])?;
    let (first, second) = try_join(first.wait(), second.wait()).await?;
    Ok(match [first, second].map(code_of) {
        [first, 0] if first != 128 + libc::SIGPIPE as u8 => first,
        [_, second] => second,
    })
}

/// One number for both endings, as a shell gives it.
fn code_of(status: ExitStatus) -> u8 {
    let killed = || 128 + status.signal().unwrap_or(0);
    status.code().unwrap_or_else(killed) as u8
}

/// Runs `job`. If it fails, or a signal tells us to end, every process that it started ends first.
async fn supervise(job: impl Future<Output = io::Result<u8>>) -> io::Result<u8> {
    let descendants = Descendants::adopt()?;
    let mut numbers = vec![libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM];
    numbers.retain(|&number| number == libc::SIGTERM || !safe_uv::Signal::is_ignored(number));
    let signals: io::Result<Vec<_>> = numbers.iter().copied().map(Signal::new).collect();
    let mut signals = signals?;
    let mut job = Box::pin(job);
    let any = select_all(signals.iter_mut().map(|signal| Box::pin(signal.recv())));
    let number = match select(any, &mut job).await {
        Either::Left((((), index, _), _)) => numbers[index],
        Either::Right((Ok(code), _)) => return Ok(code),
        Either::Right((failure, _)) => {
            descendants.stop(libc::SIGTERM, GRACE).await?;
            return failure;
        }
    };
    if matches!(number, libc::SIGINT | libc::SIGQUIT) {
        // A terminal signals the command too.
        let _ = timeout(GRACE, descendants.stop(0, Duration::MAX)).await;
    }
    descendants.stop(libc::SIGTERM, GRACE).await?;
    drop((job, signals));
    safe_uv::Signal::raise(number).map(|()| 128 + number as u8)
}
