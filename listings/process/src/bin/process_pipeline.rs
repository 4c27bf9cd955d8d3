//! Joins two programs with a pipe: `process_pipeline PROGRAM [ARG...] '|' PROGRAM [ARG...]`.
//!
//! The exit status is the second program's if it failed, and otherwise the first's.
//! It is no failure for the first to die of SIGPIPE.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use await_uv::Stdio;
use process_tools::{Abort, Job, conclude, exit_code, on_loop, usage, warn};

/// The exit code of a program that SIGPIPE has ended.
const BROKEN_PIPE: u8 = 128 + 13;

fn main() -> ExitCode {
    conclude("process_pipeline", |words| {
        let commands: Vec<_> = words.split(|word| word == "|").collect();
        let [first @ [_, ..], second @ [_, ..]] = commands[..] else {
            return usage("process_pipeline PROGRAM [ARG...] '|' PROGRAM [ARG...]");
        };
        // ANCHOR: verdict
        Ok(match on_loop(run(first.to_vec(), second.to_vec()))? {
            [BROKEN_PIPE, 0] => 0,
            [first, 0] => first,
            [_, second] => second,
        })
        // ANCHOR_END: verdict
    })
}

async fn run(first: Vec<OsString>, second: Vec<OsString>) -> Result<[u8; 2], Abort> {
    let (mut job, mut signals) = Job::new()?;
    let (reader, writer) = io::pipe()?;
    let mut codes = [0; 2];
    let mut running = Vec::new();
    let commands = [
        (first, [Stdio::inherit(), writer.into(), Stdio::inherit()]),
        (second, [reader.into(), Stdio::inherit(), Stdio::inherit()]),
    ];
    // Each spawn closes our copy of its end, even if it fails.
    for ((words, stdio), code) in commands.into_iter().zip(&mut codes) {
        if let Err(Abort::Error(status, message)) = job.spawn(&words, stdio) {
            *code = status;
            warn(&format!("process_pipeline: {message}")).await;
        } else {
            running.push(code);
        }
    }
    job.guard(&mut signals, async |children| {
        for (child, code) in children.iter_mut().zip(running) {
            *code = exit_code(child.wait().await?);
        }
        Ok(())
    })
    .await?;
    Ok(codes)
}
