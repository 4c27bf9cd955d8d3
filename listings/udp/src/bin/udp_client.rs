//! Sends one datagram and prints the reply: `udp_client ADDR MESSAGE`.
//!
//! It sends up to four times. The first wait is 500 ms, or `TIMEOUT_MS`, and each
//! later wait is twice the one before.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{Stdout, UdpSocket, block_on, timeout};

const ATTEMPTS: u32 = 4;

fn main() -> ExitCode {
    let Some((address, message, wait)) = arguments() else {
        let usage = "usage: [TIMEOUT_MS=500] udp_client ADDR MESSAGE, such as 127.0.0.1:7000 hi";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let result = block_on(async move {
        let mut reply = ask(address, &message, wait).await?;
        if !reply.ends_with(b"\n") {
            reply.push(b'\n');
        }
        Ok(Stdout::new()?.write(&reply).await)
    });
    let failure = match result {
        Err(error) | Ok(Err(error)) => format!("{address}: {error}"),
        Ok(Ok(Err(error))) if error.kind() != ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(Ok(_)) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "udp_client: {failure}");
    ExitCode::FAILURE
}

fn arguments() -> Option<(SocketAddr, Vec<u8>, Duration)> {
    let [address, message] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return None;
    };
    let wait = env::var_os("TIMEOUT_MS").unwrap_or("500".into());
    Some((
        address.to_str()?.parse().ok()?,
        message.as_encoded_bytes().into(),
        Duration::from_millis(wait.to_str()?.parse().ok().filter(|&ms| ms > 0)?),
    ))
}

// ANCHOR: ask
async fn ask(server: SocketAddr, message: &[u8], mut wait: Duration) -> io::Result<Vec<u8>> {
    let socket = UdpSocket::bind(match server {
        SocketAddr::V4(_) => (Ipv4Addr::UNSPECIFIED, 0).into(),
        SocketAddr::V6(_) => (Ipv6Addr::UNSPECIFIED, 0).into(),
    })?;
    socket.connect(server)?;
    for attempt in 1..=ATTEMPTS {
        if attempt > 1 {
            let _ = writeln!(io::stderr(), "udp_client: no reply yet, sending again");
        }
        let exchange = async {
            socket.send(message).await?;
            socket.recv_from().await
        };
        if let Ok(reply) = timeout(wait, exchange).await {
            return Ok(reply?.0);
        }
        wait *= 2;
    }
    let cause = format!("no reply after {ATTEMPTS} attempts");
    Err(io::Error::new(ErrorKind::TimedOut, cause))
}
// ANCHOR_END: ask
