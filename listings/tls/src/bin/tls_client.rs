//! Asks an HTTPS server for `/`, and prints its whole reply: `tls_client ROOTS NAME ADDR`.
//!
//! The server must prove that it is NAME, with a certificate that leads to one in ROOTS.

#![forbid(unsafe_code)]

use std::env;
use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use await_uv::{TcpStream, block_on, timeout};
use rustls::pki_types::{DnsName, ServerName};
use rustls::{ClientConfig, ClientConnection};
use tls_stream::{TlsStream, client_config, explain};

const PATIENCE: Duration = Duration::from_secs(30);

fn main() -> ExitCode {
    let Some((roots, name, address)) = arguments() else {
        let usage = "usage: tls_client ROOTS NAME ADDR, such as a.crt localhost 127.0.0.1:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    match client_config(&roots).and_then(|config| block_on(fetch(config, name, address))?) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "tls_client: {}", explain(error));
            ExitCode::FAILURE
        }
    }
}

fn arguments() -> Option<(PathBuf, DnsName<'static>, SocketAddr)> {
    let [roots, name, address] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return None;
    };
    let name = name.to_str()?.to_owned().try_into().ok()?;
    Some((roots.into(), name, address.to_str()?.parse().ok()?))
}

// ANCHOR: fetch
async fn fetch(
    config: Arc<ClientConfig>,
    name: DnsName<'static>,
    to: SocketAddr,
) -> io::Result<()> {
    let request = format!("GET / HTTP/1.0\r\nHost: {}\r\n\r\n", name.as_ref());
    let tls = ClientConnection::new(config, ServerName::DnsName(name)).map_err(io::Error::other)?;
    let tcp = timeout(PATIENCE, TcpStream::connect(to)).await??;
    let mut stream = TlsStream::handshake(tcp, tls.into(), PATIENCE).await?;
    timeout(PATIENCE, stream.write(request.as_bytes())).await??;

    let mut buffer = vec![0; 16 * 1024];
    while let count @ 1.. = timeout(PATIENCE, stream.read(&mut buffer)).await?? {
        // This blocks, which is harmless only because the loop has no other work.
        io::stdout().write_all(&buffer[..count])?;
    }
    // The reply is whole, even if the server has not waited for this.
    let _ = timeout(PATIENCE, stream.shutdown()).await;
    io::stdout().flush()
}
// ANCHOR_END: fetch
