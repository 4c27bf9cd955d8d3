//! Sockets and names.

pub(crate) mod listener;
pub(crate) mod lookup;
pub(crate) mod tcp;
pub(crate) mod udp;
#[cfg(unix)]
pub(crate) mod unix_socket;
