//! What the transcripts cannot show.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

mod behaviour;
mod children;
