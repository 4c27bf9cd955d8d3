//! What the transcripts cannot show.

mod client;
mod echo_server;
mod names;
mod recvmmsg;
