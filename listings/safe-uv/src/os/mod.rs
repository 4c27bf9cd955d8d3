//! What differs between systems, and what libuv keeps private.

pub(crate) mod private;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod system;

pub(crate) use system::*;
