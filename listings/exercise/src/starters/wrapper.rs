//! A sound wrapper for the idle watcher, on the layer of chapter 10.

use std::io;

use exercises::checks::wrapper::Watcher;
use exercises::tiny_uv::Loop;

/// Dropping it closes it.
pub struct Idle;

pub fn wrapper(_event_loop: &Loop) -> Idle {
    // Your code goes here, and below. This version makes no handle.
    Idle
}

impl Watcher for Idle {
    /// Calls the closure in every iteration, in place of any earlier one.
    /// Fails if the watcher is closed.
    fn start(&self, _callback: impl FnMut(&Idle) + 'static) -> io::Result<()> {
        Ok(())
    }

    fn stop(&self) {}
}
