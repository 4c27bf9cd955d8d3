//! The exercises. Each is one function, named after its exercise, with a starter
//! that `cargo xtask exercise` copies for the reader, a solution, and checks.
//!
//! A starter compiles without warnings, and fails its first check without hanging. A failure says
//! what was expected and what happened; the harness adds hangs, leaks and unclosed handles.

// A reader's project depends on this crate alone, and a starter's paths must work in both.
extern crate self as exercises;
pub use {tiny_await, tiny_uv};

mod harness;

pub mod starters {
    pub mod alarm;
    pub mod batch;
    pub mod chat;
    pub mod count;
    pub mod executor;
    pub mod map;
    pub mod progress;
    pub mod tail;
    pub mod teardown;
    pub mod throttle;
    pub mod wrapper;
}

pub mod solutions {
    pub mod alarm;
    pub mod batch;
    pub mod chat;
    pub mod count;
    pub mod executor;
    pub mod map;
    pub mod progress;
    pub mod tail;
    pub mod teardown;
    pub mod throttle;
    pub mod wrapper;
}

/// Each `run` prints the checks that an attempt passes, and ends the process
/// with status 1 at the first that it fails.
pub mod checks {
    pub mod alarm;
    pub mod batch;
    pub mod chat;
    pub mod count;
    pub mod executor;
    pub mod map;
    pub mod progress;
    pub mod tail;
    pub mod teardown;
    pub mod throttle;
    pub mod wrapper;
}
