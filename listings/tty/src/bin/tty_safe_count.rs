//! Counts the newlines in standard input, whatever that is: `tty_safe_count < INPUT`.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;

use await_uv::{Stdin, Stdout, block_on};

// ANCHOR: count
async fn count() -> io::Result<()> {
    let (mut input, mut output) = (Stdin::new()?, Stdout::new()?);
    let mut lines = 0_u64;
    while let Some(bytes) = input.read().await? {
        lines += bytes.iter().filter(|&&byte| byte == b'\n').count() as u64;
    }
    output.write(format!("{lines}\n").as_bytes()).await
}
// ANCHOR_END: count

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        let _ = writeln!(io::stderr(), "usage: tty_safe_count < INPUT");
        return ExitCode::from(2);
    }
    match block_on(count()) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) | Err(error) => {
            let _ = writeln!(io::stderr(), "tty_safe_count: {error}");
            ExitCode::FAILURE
        }
    }
}
