//! Streams of bytes, and bare descriptors.

pub(crate) mod descriptor;
pub(crate) mod early;
#[cfg(unix)]
mod ipc;
pub(crate) mod pipe;
#[cfg(unix)]
pub(crate) mod poll;
pub(crate) mod standard;
pub(crate) mod stream;
#[cfg(unix)]
pub(crate) mod tty;
