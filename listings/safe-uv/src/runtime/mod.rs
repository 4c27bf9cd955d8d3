//! The loop, and what every handle and request shares. It knows no particular type of either.

pub(crate) mod callback;
pub(crate) mod closing;
pub(crate) mod error;
pub(crate) mod event_loop;
pub(crate) mod guest;
pub(crate) mod handle;
pub(crate) mod host;
pub(crate) mod raw;
pub(crate) mod request;
