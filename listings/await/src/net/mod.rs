//! Sockets and names.

pub(crate) mod listener;
pub(crate) mod lookup;
pub(crate) mod tcp;
pub(crate) mod udp;
mod udp_options;
#[cfg(unix)]
pub(crate) mod unix_socket;
