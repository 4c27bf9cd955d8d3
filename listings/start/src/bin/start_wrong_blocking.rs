//! WRONG ON PURPOSE: an echo server that serves one client at a time.

use std::io;
use std::net::TcpListener;

// ANCHOR: main
fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    println!("listening on {}", listener.local_addr()?);
    for client in listener.incoming() {
        let client = client?;
        // Read from the client and write back, until it hangs up or fails.
        let _ = io::copy(&mut &client, &mut &client);
    }
    Ok(())
}
// ANCHOR_END: main
