//! Streams of bytes, and bare descriptors.

pub(crate) mod chunk;
pub(crate) mod compat;
pub(crate) mod connection;
#[cfg(unix)]
pub(crate) mod ipc;
pub(crate) mod pipe;
#[cfg(unix)]
pub(crate) mod poll;
pub(crate) mod standard;
pub(crate) mod stream;
#[cfg(unix)]
pub(crate) mod tty;
