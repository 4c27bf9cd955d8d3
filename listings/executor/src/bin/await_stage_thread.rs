//! A task that another thread wakes, through a channel that has never heard of libuv.

#![forbid(unsafe_code)]

use std::time::Duration;
use std::{io, thread};

use futures::channel::oneshot;
use tiny_await::block_on;

fn main() -> io::Result<()> {
    let (sender, receiver) = oneshot::channel();
    let worker = thread::spawn(move || {
        thread::sleep(Duration::from_millis(100));
        _ = sender.send(42);
    });
    block_on(async { println!("received {:?}", receiver.await) })?;
    worker.join().unwrap();
    Ok(())
}
