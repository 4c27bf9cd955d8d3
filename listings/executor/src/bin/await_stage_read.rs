//! Bytes that arrive after the read that wanted them has been dropped.

#![forbid(unsafe_code)]

use std::future::Future;
use std::io::{self, Write};
use std::net::TcpListener;
use std::pin::pin;
use std::task::{Context, Waker};
use std::time::Duration;

use tiny_await::{Connection, block_on, sleep};

fn main() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    block_on(async move {
        let mut connection = Connection::connect(listener.local_addr()?).await?;
        let (mut peer, _) = listener.accept()?; // It has connected, so this does not wait.

        let first = pin!(connection.read()).poll(&mut Context::from_waker(Waker::noop()));
        println!("first read: {first:?}, and dropped");
        peer.write_all(b"late")?;
        sleep(Duration::from_millis(10)).await;
        println!("second read: {}", connection.read().await?.escape_ascii());
        Ok(())
    })?
}
