//! A read and a write that time out, and what becomes of their bytes.

#![forbid(unsafe_code)]

use std::io;
use std::net::Ipv4Addr;
use std::time::Duration;

use await_uv::{TcpListener, TcpStream, block_on, sleep, timeout};
use futures::try_join;

const LIMIT: Duration = Duration::from_millis(10);

fn main() -> io::Result<()> {
    block_on(async {
        let mut listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0).into())?;
        let address = listener.local_addr()?;
        let (mut near, mut far) = try_join!(TcpStream::connect(address), listener.accept())?;
        drop_a_read(&mut near, &mut far).await?;
        drop_a_write(&mut near, &mut far).await
    })?
}

// ANCHOR: read
async fn drop_a_read(near: &mut TcpStream, far: &mut TcpStream) -> io::Result<()> {
    if let Err(error) = timeout(LIMIT, far.read()).await {
        println!("first read: {error}");
    }
    near.write(b"late").await?;
    sleep(LIMIT).await;
    if let Some(bytes) = far.read().await? {
        println!("second read: {}", bytes.escape_ascii());
    }
    Ok(())
}
// ANCHOR_END: read

// ANCHOR: write
async fn drop_a_write(near: &mut TcpStream, far: &mut TcpStream) -> io::Result<()> {
    // Nobody is reading, and this is more than the kernel will hold.
    let message = vec![0; 8_000_000];
    if let Err(error) = timeout(LIMIT, near.write(&message)).await {
        println!("write of {} bytes: {error}", message.len());
    }
    drop(message);

    let count = async {
        let mut total = 0;
        while let Some(bytes) = far.read().await? {
            total += bytes.len();
        }
        Ok(total)
    };
    let ((), total) = try_join!(near.shutdown(), count)?;
    println!("the peer received {total} bytes");
    Ok(())
}
// ANCHOR_END: write
