//! Streams of bytes, and bare descriptors.

pub(crate) mod compat;
#[cfg(unix)]
pub(crate) mod ipc;
pub(crate) mod pipe;
#[cfg(unix)]
pub(crate) mod poll;
pub(crate) mod reader;
pub(crate) mod standard;
pub(crate) mod stream;
#[cfg(unix)]
pub(crate) mod tty;
pub(crate) mod writer;
