//! Guards for what libuv does to the whole process on Unix.

mod exit;
mod signal_action;

pub(crate) use exit::{job_ended, submit_job, unless_exiting};
pub(crate) use signal_action::{change_watchers, unblock};
