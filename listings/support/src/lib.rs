//! The plumbing that raw listings share. Nothing here starts, closes or frees anything of libuv's.

mod address;
mod buffer;
mod error;
mod file;
mod output;
mod signal;
mod socket;

pub use address::{address_argument, from_sockaddr, to_sockaddr};
pub use buffer::buf_of;
pub use error::{check, error_name, uv_error};
pub use file::{survive_size_limit, write_to};
pub use output::{complain, print, say, wait_for_room};
pub use signal::unblock;
pub use socket::{connected_pair, into_raw};
