//! Children, and signals.

pub(crate) mod child;
pub(crate) mod command;
#[cfg(unix)]
pub(crate) mod descendants;
pub(crate) mod family;
pub(crate) mod redirect;
pub(crate) mod signal;
