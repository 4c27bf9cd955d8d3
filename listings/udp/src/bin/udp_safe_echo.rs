//! Sends every datagram back to its sender, until SIGINT or SIGTERM: `udp_safe_echo [ADDR]`.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::process::ExitCode;

use await_uv::{Signal, Stdout, UdpSocket, block_on};
use futures::future::select;

// ANCHOR: serve
async fn serve(address: SocketAddr) -> io::Result<()> {
    let mut interrupt = Signal::new(libc::SIGINT)?;
    let mut terminate = Signal::new(libc::SIGTERM)?;
    let socket = UdpSocket::bind(address)?;
    writeln!(io::stdout(), "listening on {}", socket.local_addr()?)?;

    let (interrupted, terminated) = (pin!(interrupt.recv()), pin!(terminate.recv()));
    select(select(interrupted, terminated), pin!(echo(&socket))).await;
    Ok(())
}

async fn echo(socket: &UdpSocket) {
    loop {
        // An error costs one datagram, and must not end the service.
        if let Ok((bytes, sender)) = socket.recv_from().await {
            let _ = socket.send_to(&bytes, sender).await;
        }
    }
}
// ANCHOR_END: serve

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: udp_safe_echo [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    match block_on(serve(address)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) | Err(error) => {
            let message = format!("cannot listen on {address}: {error}");
            let _ = writeln!(io::stderr(), "udp_safe_echo: {message}");
            ExitCode::FAILURE
        }
    }
}

fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}
