//! Children, and signals.

pub(crate) mod child;
pub(crate) mod descendants;
pub(crate) mod shutdown;
pub(crate) mod signal;
