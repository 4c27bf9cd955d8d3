//! Tests of whole programs. They share an executable, so that their waits overlap.

mod client;
mod echo_server;
mod line_server;
mod stages;
mod write_queue;
