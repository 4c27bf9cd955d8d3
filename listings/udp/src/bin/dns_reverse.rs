//! Prints the name of an address: `dns_reverse IP`.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use await_uv::{Stdout, block_on, lookup_addr};

fn main() -> ExitCode {
    let ip = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [ip] => ip.to_string_lossy().parse().ok(),
        _ => None,
    };
    let Some(ip) = ip else {
        let _ = writeln!(io::stderr(), "usage: dns_reverse IP, such as 127.0.0.1");
        return ExitCode::from(2);
    };
    // ANCHOR: core
    let result = block_on(async move {
        let line = lookup_addr(ip).await? + "\n";
        Ok(Stdout::new()?.write(line.as_bytes()).await)
    });
    // ANCHOR_END: core
    let failure = match result {
        Err(error) | Ok(Err(error)) => format!("cannot name {ip}: {error}"),
        Ok(Ok(Err(error))) if error.kind() != ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(Ok(_)) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_reverse: {failure}");
    ExitCode::FAILURE
}
