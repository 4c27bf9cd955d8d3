//! Prints the addresses of a host: `dns_lookup HOST [SERVICE]`.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use await_uv::{Stdout, block_on, lookup_service};

fn main() -> ExitCode {
    let Some((host, service)) = arguments() else {
        let usage = "usage: dns_lookup HOST [SERVICE], such as localhost 80";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let task = format!("cannot resolve {host:?}");
    let result = block_on(async move {
        let mut lines = String::new();
        // ANCHOR: core
        for address in lookup_service(Some(&host), service.as_deref().unwrap_or("0")).await? {
            lines += &match service {
                Some(_) => format!("{address}\n"),
                None => format!("{}\n", address.ip()),
            };
        }
        // ANCHOR_END: core
        Ok(Stdout::new()?.write(lines.as_bytes()).await)
    });
    let failure = match result {
        Err(error) | Ok(Err(error)) => format!("{task}: {error}"),
        Ok(Ok(Err(error))) if error.kind() != ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(Ok(_)) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_lookup: {failure}");
    ExitCode::FAILURE
}

/// The host, without the brackets of `[::1]`, and a service's name or a port.
fn arguments() -> Option<(String, Option<String>)> {
    let words = env::args_os().skip(1).map(|word| word.into_string().ok());
    let words = words.map(|word| word.filter(|word| !word.starts_with('-')));
    let is_service = |text: &str| text.contains(char::is_alphabetic) || text.parse::<u16>().is_ok();
    let (host, service) = match &words.collect::<Option<Vec<_>>>()?[..] {
        [host] => (host.clone(), None),
        [host, service] if is_service(service) => (host.clone(), Some(service.clone())),
        _ => return None,
    };
    let bare = host.strip_prefix('[').and_then(|h| h.strip_suffix(']'));
    Some((bare.unwrap_or(&host).into(), service))
}
