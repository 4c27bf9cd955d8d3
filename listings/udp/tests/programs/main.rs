//! What the transcripts cannot show.

mod client;
mod echo_server;
#[cfg(target_os = "linux")]
mod multicast;
mod names;
mod recvmmsg;
