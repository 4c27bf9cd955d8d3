//! Sends bytes through a program: `process_feed PROGRAM [ARG...] < INPUT`.
//!
//! The input is held in memory, and may be up to 64 MiB. The exit status is the child's.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::process::ExitCode;

use await_uv::{Child, Pipe, Stdin, Stdio, Stdout};
use futures::future::try_join;
use futures::{FutureExt, TryFutureExt, select_biased};
use process_tools::{Abort, Job, conclude, exit_code, on_loop, usage};

const LIMIT_MIB: usize = 64;

fn main() -> ExitCode {
    conclude("process_feed", |words| match words.is_empty() {
        true => usage("process_feed PROGRAM [ARG...] < INPUT"),
        false => on_loop(run(words)),
    })
}

async fn run(words: Vec<OsString>) -> Result<u8, Abort> {
    let input = read_input().map_err(Abort::with(1, "cannot read the input"));
    let input = input.await?;
    let (mut job, mut signals) = Job::new()?;
    let child = job.spawn(&words, [Stdio::piped(), Stdio::piped(), Stdio::inherit()])?;
    // These outlive a signal, so that the child never takes half its input for the whole.
    let (mut stdin, mut stdout) = (child.stdin.take(), child.stdout.take().expect("a pipe"));
    job.guard(&mut signals, async |children| {
        let fed = feed(&mut children[0], &mut stdin, &input);
        let fed = fed.map_err(Abort::with(1, "cannot write to the child"));
        let relayed = relay(&mut stdout).map_err(Abort::with(1, "cannot pass on the output"));
        Ok(try_join(fed, relayed).await?.0)
    })
    .await
}

// ANCHOR: feed
async fn feed(child: &mut Child, stdin: &mut Option<Pipe>, input: &[u8]) -> io::Result<u8> {
    use ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    let written = select_biased! {
        written = stdin.as_mut().expect("a pipe").write(input).fuse() => written,
        _ = child.wait().fuse() => Ok(()),
    };
    written.or_else(|error| match error.kind() {
        BrokenPipe | ConnectionReset | UnexpectedEof => Ok(()),
        _ => Err(error),
    })?;
    *stdin = None; // The child reads EOF.
    child.wait().await.map(exit_code)
}
// ANCHOR_END: feed

async fn relay(pipe: &mut Pipe) -> io::Result<()> {
    let mut output = Stdout::new()?;
    while let Some(bytes) = pipe.read().await? {
        output.write(&bytes).await?;
    }
    Ok(())
}

async fn read_input() -> io::Result<Vec<u8>> {
    let (mut stdin, mut input) = (Stdin::new()?, Vec::new());
    while let Some(bytes) = stdin.read().await? {
        if input.len() + bytes.len() > LIMIT_MIB << 20 {
            return Err(io::Error::other(format!("more than {LIMIT_MIB} MiB")));
        }
        input.extend_from_slice(&bytes);
    }
    Ok(input)
}
