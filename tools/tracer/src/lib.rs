//! Builds a project with hooks linked in, follows its callbacks, and names its faults.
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
