//! The parts of `http_file_server`. The program itself holds the sockets and the tasks.
#![forbid(unsafe_code)]

mod admission;
mod body;
mod conditions;
mod fields;
mod paths;
mod request;
mod response;
mod site;
mod version;

use std::time::Duration;

pub use admission::{ClientTo, Place, capacity, evict_one};
pub use body::{Body, Response};
pub use request::{Request, lower_version, parse};
pub use response::{respond, respond_now};
pub use site::{Print, Settings, Site, context, print_error, settings};

// ANCHOR: limits
/// The most bytes, and the most header fields, in a request's head.
const MAX_HEAD: usize = 16 * 1024;
const MAX_FIELDS: usize = 100;
/// How much of a file is read at a time, and how much one job gives to `sendfile`.
const CHUNK: u64 = 64 * 1024;
const BURST: u64 = 16 * CHUNK;
/// Each has a socket and perhaps a file, which fits in 1,024 descriptors.
const MAX_CONNECTIONS: usize = 500;
/// How long a client gets to send a head, to read a chunk, or to hang up.
/// `TIMEOUT_MS` in the environment replaces it.
const PATIENCE: Duration = Duration::from_secs(30);
/// For how many chunks a client can save that time up.
const MAX_SAVED: u32 = 20;
/// How long a full server waits for input before it takes a client's place away.
pub const GRACE: Duration = Duration::from_secs(1);
/// How long responses may go on after a signal.
pub const DRAIN: Duration = Duration::from_secs(2);
// ANCHOR_END: limits
