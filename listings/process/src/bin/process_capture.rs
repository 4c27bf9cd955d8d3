//! Runs a program and collects all that it prints: `process_capture PROGRAM [ARG...]`.
//!
//! Each output may be up to 64 MiB. The exit status is the child's.

#![forbid(unsafe_code)]

use std::ffi::OsString;
use std::process::{ExitCode, ExitStatus};

use await_uv::{Pipe, Stdio};
use futures::future::try_join;
use process_tools::{Abort, Job, conclude, ending, exit_code, on_loop, print, usage};

const LIMIT_MIB: usize = 64;

fn main() -> ExitCode {
    conclude("process_capture", |words| {
        if words.is_empty() {
            return usage("process_capture PROGRAM [ARG...]");
        }
        let (ended, [stdout, stderr]) = on_loop(capture(words))?;
        for (name, bytes) in [("stdout", stdout), ("stderr", stderr)] {
            print(format!("[{name}: {} bytes]\n", bytes.len()).as_bytes())?;
            print(&bytes)?;
            if bytes.last().is_some_and(|&byte| byte != b'\n') {
                print(b"\n")?;
            }
        }
        let (status, signal) = ending(ended);
        print(format!("[status {status}, signal {signal}]\n").as_bytes())?;
        Ok(exit_code(ended))
    })
}

// ANCHOR: capture
async fn capture(words: Vec<OsString>) -> Result<(ExitStatus, [Vec<u8>; 2]), Abort> {
    let (mut job, mut signals) = Job::new()?;
    job.spawn(&words, [Stdio::null(), Stdio::piped(), Stdio::piped()])?;
    job.guard(&mut signals, async |children| {
        let child = &mut children[0];
        let outputs = try_join(collect(&mut child.stdout), collect(&mut child.stderr)).await?;
        Ok((child.wait().await?, outputs.into()))
    })
    .await
}
// ANCHOR_END: capture

async fn collect(pipe: &mut Option<Pipe>) -> Result<Vec<u8>, Abort> {
    let (pipe, mut all) = (pipe.as_mut().expect("it was piped"), Vec::new());
    while let Some(bytes) = pipe.read().await? {
        if all.len() + bytes.len() > LIMIT_MIB << 20 {
            let message = format!("more than {LIMIT_MIB} MiB of output");
            return Err(Abort::Error(1, message));
        }
        all.extend_from_slice(&bytes);
    }
    Ok(all)
}
