//! Sends every client its own bytes back: `await_echo_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

#![forbid(unsafe_code)]

use std::io::{self, Write};
use std::net::SocketAddr;
use std::pin::pin;
use std::process::ExitCode;
use std::time::Duration;

use await_uv::{Shutdown, Stdout, TaskGroup, TcpListener, TcpStream, block_on, timeout};
use futures::future::{FutureExt, select};
use support::address_argument;

const DRAIN: Duration = Duration::from_secs(2);
const KEEPALIVE: Duration = Duration::from_secs(60);

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: await_echo_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    Stdout::wait_for_room();
    match block_on(serve(address)) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) | Err(error) => {
            let message = format!("cannot listen on {address}: {error}");
            let _ = writeln!(io::stderr(), "await_echo_server: {message}");
            ExitCode::FAILURE
        }
    }
}

// ANCHOR: serve
async fn serve(address: SocketAddr) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let listener = TcpListener::bind(address)?;
    writeln!(io::stdout(), "listening on {}", listener.local_addr()?)?;
    io::stdout().flush()?;

    let clients = TaskGroup::new();
    let signal = pin!(shutdown.requested());
    // The loser is dropped at the end of this statement, and the listener with it.
    select(pin!(accept(listener, &clients)), signal).await;

    let _ = timeout(DRAIN, clients.join()).await;
    Ok(())
}
// ANCHOR_END: serve

// ANCHOR: accept
async fn accept(mut listener: TcpListener, clients: &TaskGroup) {
    loop {
        match listener.accept().await {
            // An error ends that client's connection, and concerns nobody else.
            Ok(client) => clients.spawn(echo(client).map(drop)),
            Err(error) => _ = writeln!(io::stderr(), "await_echo_server: {error}"),
        }
    }
}
// ANCHOR_END: accept

// ANCHOR: echo
async fn echo(mut client: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    client.set_keepalive(Some(KEEPALIVE))?;
    // A `while let` would keep the finished read in the future, and make each task larger.
    loop {
        let Some(bytes) = client.read().await? else {
            return client.shutdown().await;
        };
        client.write(&bytes).await?;
    }
}
// ANCHOR_END: echo
