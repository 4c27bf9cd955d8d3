//! Builds a project with hooks linked in, follows its callbacks, and names its faults.
//!
//! `hooks.c` only reports, through shared memory, and `findings.rs` holds the thresholds. A libuv
//! function that takes a callback needs a row in `api.rs`. Traced programs are built in
//! `target/trace/`. `cargo test -p tracer -- --ignored` checks the recordings, and that no correct
//! listing has a finding. If a listing's lesson is a fault, list it in `tests/tracing/listings.rs`.
#![cfg(target_os = "linux")]

mod api;
mod build;
mod findings;
mod fold;
mod follow;
mod objects;
mod pool;
mod project;
mod record;
mod ring;
mod spin;
mod symbols;

pub use build::{Traceable, build_listings};
pub use project::Project;
pub use record::{Run, catch_interrupts};
