//! Numbers the lines of standard input, whether it is a terminal, a pipe, a socket or a file.

#![forbid(unsafe_code)]

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;
use std::{env, fs};

use await_uv::{Stdin, Stdout, block_on};

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        let _ = writeln!(io::stderr(), "usage: tty_number < INPUT");
        return ExitCode::from(2);
    }
    match block_on(number()) {
        Ok(Err(error)) | Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            let _ = writeln!(io::stderr(), "tty_number: {error}");
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}

// ANCHOR: number
async fn number() -> io::Result<()> {
    if would_feed_itself().unwrap_or(false) {
        return Err(standard("input")(io::Error::other(
            "input file is output file",
        )));
    }
    let (mut input, mut output) = (Stdin::new()?, Stdout::new()?);
    // A read may end anywhere, so `in_line` carries over to the next.
    let (mut lines, mut in_line) = (0_u64, false);
    while let Some(bytes) = input.read().await.map_err(standard("input"))? {
        let mut text = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !in_line {
                lines += 1;
                write!(text, "{lines:6}\t")?;
            }
            text.extend_from_slice(piece);
            in_line = !piece.ends_with(b"\n");
        }
        output.write(&text).await.map_err(standard("output"))?;
    }
    Ok(())
}
// ANCHOR_END: number

/// Says which stream an error came from.
fn standard(stream: &'static str) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("standard {stream}: {error}"))
}

/// Whether the output goes to the file that is being read, which would then never end.
fn would_feed_itself() -> io::Result<bool> {
    let (input, output) = (identity(0)?, identity(1)?);
    Ok(input.is_some() && input == output)
}

/// What tells the file behind a descriptor from others, if it is a file and is not empty.
#[cfg(unix)]
fn identity(descriptor: u8) -> io::Result<Option<impl PartialEq>> {
    use std::os::unix::fs::MetadataExt;
    let file = fs::metadata(format!("/dev/fd/{descriptor}"))?;
    Ok((file.is_file() && file.len() > 0).then(|| (file.dev(), file.ino())))
}

/// On Windows std gives a file no number, so this goes by its size and times.
#[cfg(windows)]
fn identity(descriptor: u8) -> io::Result<Option<impl PartialEq>> {
    use std::os::windows::io::AsHandle;
    let handle = match descriptor {
        0 => io::stdin().as_handle().try_clone_to_owned()?,
        _ => io::stdout().as_handle().try_clone_to_owned()?,
    };
    let file = fs::File::from(handle).metadata()?;
    let marks = (file.len(), file.created()?, file.modified()?);
    Ok((file.is_file() && file.len() > 0).then_some(marks))
}
