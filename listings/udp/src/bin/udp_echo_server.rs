//! Sends every datagram back to its sender: `udp_echo_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops receiving, and gives a waiting reply two seconds to leave.

#![forbid(unsafe_code)]

use std::future::Future;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{Shutdown, Stdout, UdpSocket, block_on, sleep};
use futures::future::{Either, FutureExt, select};
use support::address_argument;

const DRAIN: Duration = Duration::from_secs(2);

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: udp_echo_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    let (Ok(Err(error)) | Err(error)) = block_on(serve(address)) else {
        return ExitCode::SUCCESS;
    };
    let message = format!("cannot listen on {address}: {error}");
    let _ = writeln!(io::stderr(), "udp_echo_server: {message}");
    ExitCode::FAILURE
}

async fn serve(address: SocketAddr) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let socket = UdpSocket::bind(address)?;
    writeln!(io::stdout(), "listening on {}", socket.local_addr()?)
        .map_err(|error| io::Error::other(format!("standard output: {error}")))?;

    let stop = shutdown.requested().shared();
    let deadline = stop.clone().then(|_| sleep(DRAIN));
    select(pin!(echo(&socket, stop)), pin!(deadline)).await;
    Ok(())
}

// ANCHOR: echo
async fn echo(socket: &UdpSocket, mut stop: impl Future + Unpin) {
    while let Either::Right((request, _)) = select(&mut stop, pin!(socket.recv_from())).await {
        // An error costs one datagram, and must not end the service.
        if let Ok((bytes, sender)) = request {
            let _ = socket.send_to(&bytes, sender).await;
        }
    }
}
// ANCHOR_END: echo
