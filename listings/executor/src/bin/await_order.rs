//! When a future starts to run.

#![forbid(unsafe_code)]

use std::io;

use await_uv::{block_on, spawn, yield_now};

// ANCHOR: question
fn main() -> io::Result<()> {
    block_on(async {
        let a = async { println!("a") };
        let b = spawn(async { println!("b") });
        drop(spawn(async { println!("c") }));
        println!("d");
        a.await;
        b.await;
        spawn(async {
            yield_now().await;
            println!("e");
        });
    })
}
// ANCHOR_END: question
