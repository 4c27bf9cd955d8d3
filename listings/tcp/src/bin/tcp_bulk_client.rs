//! Sends 100 MB, half-closes, and only then reads: `tcp_bulk_client ADDR`.

use std::env;
use std::io::ErrorKind::{TimedOut, WouldBlock};
use std::io::{self, Read};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::process::ExitCode;
use std::time::Duration;

use support::{address_argument, complain, say};

// ANCHOR: exchange
fn exchange(address: SocketAddr) -> io::Result<()> {
    let mut stream = TcpStream::connect(address)?;
    stream.set_write_timeout(Some(Duration::from_secs(10)))?;

    let sent = io::copy(&mut io::repeat(b'x').take(100_000_000), &mut stream)?;
    stream.shutdown(Shutdown::Write)?;
    let received = io::copy(&mut stream, &mut io::sink())?;

    say(format!("sent {sent} bytes, received {received}"))
}
// ANCHOR_END: exchange

fn main() -> ExitCode {
    let Some(address) = address_argument().filter(|_| env::args_os().len() == 2) else {
        complain("usage: tcp_bulk_client ADDR");
        return ExitCode::from(2);
    };
    let message = match exchange(address) {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) if matches!(error.kind(), WouldBlock | TimedOut) => {
            "the server stopped reading".to_owned()
        }
        Err(error) => error.to_string(),
    };
    complain(format!("tcp_bulk_client: {address}: {message}"));
    ExitCode::FAILURE
}
