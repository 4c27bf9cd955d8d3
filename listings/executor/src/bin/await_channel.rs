//! A channel from the `futures` crate, fed by another thread, and a waker that outlives its loop.

#![forbid(unsafe_code)]

use std::future::poll_fn;
use std::task::Poll;
use std::{io, thread};

use await_uv::block_on;
use futures::StreamExt;
use futures::channel::mpsc;

// ANCHOR: main
fn main() -> io::Result<()> {
    let (sender, mut receiver) = mpsc::unbounded();
    let (producer, waker) = block_on(async move {
        let producer = thread::spawn(move || (1..=3).try_for_each(|n| sender.unbounded_send(n)));
        while let Some(number) = receiver.next().await {
            println!("received {number}");
        }
        let waker = poll_fn(|context| Poll::Ready(context.waker().clone())).await;
        (producer, waker)
    })?;
    producer.join().unwrap().expect("the receiver was open");

    thread::spawn(move || waker.wake()).join().unwrap();
    println!("woke a task whose loop has gone");
    Ok(())
}
// ANCHOR_END: main
