//! The pool, and messages from other threads.

pub(crate) mod channel;
pub(crate) mod job;
pub(crate) mod pool_request;
pub(crate) mod random;
