//! WRONG ON PURPOSE: a task waits for the end of a channel whose sender is never dropped.

use std::io;

use await_uv::{block_on, spawn};
use futures::StreamExt;
use futures::channel::mpsc;

fn main() -> io::Result<()> {
    block_on(async {
        // ANCHOR: core
        let (sender, mut lines) = mpsc::unbounded();
        let printer = spawn(async move {
            while let Some(line) = lines.next().await {
                println!("{line}");
            }
        });
        _ = sender.unbounded_send("all done");
        printer.await;
        // ANCHOR_END: core
    })
}
