//! Children, and signals.

pub(crate) mod child;
#[cfg(unix)]
pub(crate) mod descendants;
pub(crate) mod shutdown;
pub(crate) mod signal;
