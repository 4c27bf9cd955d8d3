//! WRONG ON PURPOSE: the start of a line is kept inside a future that a timeout drops.

#![forbid(unsafe_code)]

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use await_uv::{TcpListener, TcpStream, block_on, timeout, yield_now};
use futures::try_join;

// ANCHOR: fault
async fn read_line(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    while !line.ends_with(b"\n") {
        match stream.read().await? {
            Some(bytes) => line.extend_from_slice(&bytes),
            None => break,
        }
    }
    Ok(line)
}

async fn talk(mut near: TcpStream, mut far: TcpStream) -> io::Result<()> {
    near.write(b"do not ").await?;
    if let Err(error) = timeout(Duration::from_millis(100), read_line(&mut far)).await {
        println!("first try: {error}");
    }
    near.write(b"launch\n").await?;
    println!("second try: {}", read_line(&mut far).await?.escape_ascii());
    Ok(())
}
// ANCHOR_END: fault

fn main() -> io::Result<()> {
    block_on(async {
        let mut listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = listener.local_addr()?;
        let (near, far) = try_join!(TcpStream::connect(address), listener.accept())?;
        // From the idle phase, the poll comes before the timers.
        yield_now().await;
        talk(near, far).await
    })?
}
