//! Answers any HTTPS request with a greeting: `tls_server CERTIFICATES KEY [ADDR]`.
//!
//! A client has 30 s, or `TIMEOUT_MS`, for the handshake, and as long again for the rest.
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use await_uv::{Shutdown, TaskGroup, TcpListener, TcpStream, block_on, timeout};
use futures::future::select;
use rustls::{ServerConfig, ServerConnection};
use tls_stream::{TlsStream, server_config};

const DRAIN: Duration = Duration::from_secs(2);
const REPLY: &[u8] = b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\nhello over TLS\n";

fn main() -> ExitCode {
    let Some((chain, key, address)) = arguments() else {
        let usage = "usage: tls_server CERTIFICATES KEY [ADDR], such as a.crt a.key 127.0.0.1:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let limit = env::var_os("TIMEOUT_MS").unwrap_or("30000".into());
    let Ok(limit @ 1..) = limit.to_string_lossy().trim().parse() else {
        let _ = writeln!(
            io::stderr(),
            "tls_server: TIMEOUT_MS must be a whole number above 0"
        );
        return ExitCode::from(2);
    };
    let serve = |config| block_on(serve(address, config, Duration::from_millis(limit)))?;
    match server_config(&chain, &key).and_then(serve) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "tls_server: {error}");
            ExitCode::FAILURE
        }
    }
}

fn arguments() -> Option<(PathBuf, PathBuf, SocketAddr)> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [chain, key] => Some((chain.into(), key.into(), (Ipv4Addr::LOCALHOST, 0).into())),
        [chain, key, address] => Some((chain.into(), key.into(), address.to_str()?.parse().ok()?)),
        _ => None,
    }
}

async fn serve(address: SocketAddr, config: Arc<ServerConfig>, limit: Duration) -> io::Result<()> {
    let mut shutdown = Shutdown::on([libc::SIGINT, libc::SIGTERM])?;
    let listener = TcpListener::bind(address)
        .map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))?;
    writeln!(io::stdout(), "listening on {}", listener.local_addr()?)?;
    io::stdout().flush()?;

    let clients = TaskGroup::new();
    let signal = pin!(shutdown.requested());
    // The loser is dropped at the end of this statement, and the listener with it.
    select(pin!(accept(listener, config, limit, &clients)), signal).await;

    let _ = timeout(DRAIN, clients.join()).await;
    Ok(())
}

async fn accept(
    mut listener: TcpListener,
    config: Arc<ServerConfig>,
    limit: Duration,
    clients: &TaskGroup,
) {
    loop {
        let config = Arc::clone(&config);
        match listener.accept().await {
            // An error ends that client's connection, and concerns nobody else.
            Ok(client) => clients.spawn(async move { _ = greet(client, config, limit).await }),
            Err(error) => _ = writeln!(io::stderr(), "tls_server: {error}"),
        }
    }
}

// ANCHOR: greet
async fn greet(client: TcpStream, config: Arc<ServerConfig>, limit: Duration) -> io::Result<()> {
    let tls = ServerConnection::new(config).map_err(io::Error::other)?;
    let stream = TlsStream::handshake(client, tls.into(), limit).await?;
    timeout(limit, answer(stream)).await?
}
// ANCHOR_END: greet

async fn answer(mut stream: TlsStream) -> io::Result<()> {
    let (mut head, mut filled) = (vec![0; 8192], 0);
    while !has_empty_line(&head[..filled]) {
        match stream.read(&mut head[filled..]).await? {
            // The client has finished early, or its request does not fit.
            0 => return stream.shutdown().await,
            count => filled += count,
        }
    }
    stream.write(REPLY).await?;
    stream.shutdown().await?;
    // Closing with bytes unread would reset the connection, and could lose the reply.
    while stream.read(&mut head).await? > 0 {}
    Ok(())
}

/// A line may end in CRLF or, as typed at a terminal, in a bare LF.
fn has_empty_line(head: &[u8]) -> bool {
    let mut lines = head
        .trim_ascii_start()
        .split_inclusive(|&byte| byte == b'\n');
    lines.any(|line| matches!(line, b"\n" | b"\r\n"))
}
