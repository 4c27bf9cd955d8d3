//! A Tokio echo server that works as ours do: one thread, one buffer for all
//! clients, and a copy only of what the socket does not take.

use std::cell::RefCell;
use std::io::{self, ErrorKind};

use tokio::io::AsyncWriteExt;
use tokio::net::{TcpListener, TcpStream};

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = RefCell::new(vec![0; 96 * 1024]);
}

fn main() -> io::Result<()> {
    tokio::runtime::Builder::new_current_thread()
        .enable_io()
        .build()?
        .block_on(async {
            let listener = TcpListener::bind("127.0.0.1:0").await?;
            println!("listening on {}", listener.local_addr()?);
            loop {
                tokio::spawn(echo(listener.accept().await?.0));
            }
        })
}

async fn echo(mut client: TcpStream) -> io::Result<()> {
    client.set_nodelay(true)?;
    loop {
        client.readable().await?;
        let unsent = match BUFFER.with_borrow_mut(|buffer| echo_once(&client, buffer)) {
            Ok(Some(unsent)) => unsent,
            Ok(None) => return Ok(()),
            Err(error) if error.kind() == ErrorKind::WouldBlock => continue,
            Err(error) => return Err(error),
        };
        if !unsent.is_empty() {
            client.write_all(&unsent).await?;
        }
    }
}

/// Gives the bytes that the socket did not take, or `None` at the end of the input.
fn echo_once(client: &TcpStream, buffer: &mut [u8]) -> io::Result<Option<Vec<u8>>> {
    let count = client.try_read(buffer)?;
    if count == 0 {
        return Ok(None);
    }
    let written = match client.try_write(&buffer[..count]) {
        Err(error) if error.kind() == ErrorKind::WouldBlock => 0,
        result => result?,
    };
    Ok(Some(buffer[written..count].to_vec()))
}
