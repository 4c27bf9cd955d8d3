//! The first server serves clients side by side, and loses nothing of a long stream.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::thread;

use testkit::server::Server;

#[test]
fn a_silent_client_holds_up_nobody_and_a_long_stream_comes_back_whole() {
    let server = Server::start(&mut testkit::command(env!("CARGO_BIN_EXE_start_server")));
    let _silent = server.connect();
    let client = server.connect();
    let sent: Vec<u8> = (0..8_000_000).map(|at| (at % 251) as u8).collect();
    let mut received = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| {
            (&client).write_all(&sent).unwrap();
            client.shutdown(Shutdown::Write).unwrap();
        });
        (&client).read_to_end(&mut received).unwrap();
    });
    assert!(received == sent, "{} bytes came back", received.len());
}
