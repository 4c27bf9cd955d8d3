//! Tasks, and the way from a callback to a future.

pub(crate) mod budget;
pub(crate) mod executor;
pub(crate) mod mailbox;
pub(crate) mod raw;
pub(crate) mod request;
pub(crate) mod task;
