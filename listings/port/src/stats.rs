//! The server's totals, which C and Rust share.

use std::cell::Cell;
use std::io::{self, Write};

// ANCHOR: stats
#[repr(C)]
#[derive(Default)]
pub struct Stats {
    pub clients: Cell<u64>,
    pub bytes: Cell<u64>,
}

impl Stats {
    pub fn report(&self) {
        let (clients, bytes) = (self.clients.get(), self.bytes.get());
        let _ = writeln!(io::stderr(), "clients: {clients}, bytes: {bytes}");
    }
}
// ANCHOR_END: stats
