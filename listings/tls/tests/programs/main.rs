//! The library and both programs, over real sockets.

mod client;
mod common;
mod server;
mod stream;
