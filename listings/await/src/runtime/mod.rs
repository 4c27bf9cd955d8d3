//! Tasks, and the way from a callback to a future.

pub(crate) mod budget;
pub(crate) mod executor;
pub(crate) mod group;
pub(crate) mod guest;
pub(crate) mod mailbox;
pub(crate) mod raw;
pub(crate) mod request;
pub(crate) mod task;
pub(crate) mod traced;
pub(crate) mod waker;
