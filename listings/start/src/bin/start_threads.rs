//! An echo server with a thread for each client.

use std::net::TcpListener;
use std::{io, thread};

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("listening on {}", listener.local_addr()?);
    // ANCHOR: spawn
    for client in listener.incoming() {
        let client = client?;
        thread::spawn(move || io::copy(&mut &client, &mut &client));
    }
    // ANCHOR_END: spawn
    Ok(())
}
