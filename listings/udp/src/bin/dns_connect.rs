//! Connects to the first address of a host that accepts: `dns_connect [HOST] SERVICE`.
//!
//! Without a host it tries the loopback addresses. Each address gets 2 s, or `TIMEOUT_MS`.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, ErrorKind, Write};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{Stdout, TcpStream, block_on, lookup_service, timeout};

fn main() -> ExitCode {
    let Some((host, service, limit)) = arguments() else {
        let usage = "usage: [TIMEOUT_MS=2000] dns_connect [HOST] SERVICE, such as localhost 80";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let target = host.as_deref().unwrap_or("loopback").escape_debug();
    let task = format!("cannot connect to {target}");
    let result = block_on(async move {
        let (_stream, address) = dial(host.as_deref(), &service, limit).await?;
        let line = format!("connected to {address}\n");
        Ok(Stdout::new()?.write(line.as_bytes()).await)
    });
    let failure = match result {
        Err(error) | Ok(Err(error)) => format!("{task}: {error}"),
        Ok(Ok(Err(error))) if error.kind() != ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(Ok(_)) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_connect: {failure}");
    ExitCode::FAILURE
}

/// The host, without the brackets of `[::1]`, a service's name or a port, and the time limit.
fn arguments() -> Option<(Option<String>, String, Duration)> {
    let words = env::args_os().skip(1).map(|word| word.into_string().ok());
    let words = words.map(|word| word.filter(|word| !word.starts_with('-')));
    let mut words = words.collect::<Option<Vec<_>>>()?;
    let service = words.pop().filter(|_| words.len() <= 1)?;
    if !service.contains(char::is_alphabetic) {
        service.parse::<u16>().ok()?;
    }
    let host = words.pop().map(|host| {
        let bare = host.strip_prefix('[').and_then(|h| h.strip_suffix(']'));
        bare.unwrap_or(&host).into()
    });
    let limit = env::var_os("TIMEOUT_MS").unwrap_or("2000".into());
    let limit = limit.to_str()?.parse().ok().filter(|&ms| ms > 0)?;
    Some((host, service, Duration::from_millis(limit)))
}

// ANCHOR: dial
async fn dial(
    host: Option<&str>,
    service: &str,
    limit: Duration,
) -> io::Result<(TcpStream, SocketAddr)> {
    for address in lookup_service(host, service).await? {
        let cause = match timeout(limit, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok((stream, address)),
            Ok(Err(error)) => error.to_string(),
            Err(_) => "connection timed out".into(),
        };
        let _ = writeln!(io::stderr(), "dns_connect: {address}: {cause}");
    }
    Err(io::Error::other("every address failed"))
}
// ANCHOR_END: dial
