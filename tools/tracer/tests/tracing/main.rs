//! The tracer, on real programs.
#![cfg(target_os = "linux")]

mod listings;
mod project;
mod recordings;
mod support;
