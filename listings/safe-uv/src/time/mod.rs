//! Handles that the clock or the loop's phases drive.

pub(crate) mod timer;
pub(crate) mod watcher;
