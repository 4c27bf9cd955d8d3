//! What this chapter's tools share.

#![forbid(unsafe_code)]

mod job;
mod report;
#[cfg(unix)]
mod server;

pub use job::{Job, Signals};
pub use report::{Abort, conclude, ending, exit_code, on_loop, usage, warn};
#[cfg(unix)]
pub use server::{DRAIN, bind_replacing_stale, echo};
pub use support::{address_argument, print, say};
