//! What the transcripts cannot show.
//!
//! Linux only: these tests use `ptsname_r`, a `timerfd` and `/proc`.
#![cfg(target_os = "linux")]

mod inputs;
mod pty;
mod raw_mode;
