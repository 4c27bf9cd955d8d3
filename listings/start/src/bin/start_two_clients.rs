//! Connects two clients to an echo server on this machine: `start_two_clients PORT`.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;
use std::{env, process};

fn main() -> io::Result<()> {
    let Some(port) = env::args().nth(1).and_then(|port| port.parse().ok()) else {
        eprintln!("usage: start_two_clients PORT");
        process::exit(2);
    };
    let first = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    println!("first client: {}", ask(&first)?);
    let second = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
    println!("second client: {}", ask(&second)?);
    Ok(())
}

fn ask(mut server: &TcpStream) -> io::Result<&'static str> {
    server.set_read_timeout(Some(Duration::from_secs(2)))?;
    server.write_all(b"hello")?;
    match server.read_exact(&mut [0; 5]).map_err(|error| error.kind()) {
        Ok(()) => Ok("got its echo"),
        Err(ErrorKind::WouldBlock | ErrorKind::TimedOut) => Ok("no reply in 2 seconds"),
        Err(kind) => Err(kind.into()),
    }
}
