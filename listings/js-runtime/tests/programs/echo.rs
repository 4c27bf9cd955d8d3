//! The echo server that is written in JavaScript.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::{Command, Stdio};

use testkit::server::{Server, reset};

use crate::{CRATE, RUNTIME};

#[test]
fn it_pauses_for_a_stalled_client_survives_a_reset_and_loses_nothing() {
    // Only a signal ends it, so valgrind would have nothing to say.
    let mut command = Command::new(RUNTIME);
    command.arg(format!("{CRATE}/js/echo.cjs"));
    let mut server = Server::start(command.stdout(Stdio::piped()));
    let (mut client, bytes) = (server.connect(), testkit::pattern(64 << 20));
    client.set_nonblocking(true).unwrap();
    let mut sent = 0;
    while let Ok(count) = client.write(&bytes[sent..]) {
        sent += count;
        assert!(sent < bytes.len(), "the server never stopped reading");
        server.wait_until_idle();
    }
    let mut rude = server.connect();
    rude.write_all(b"unread").unwrap();
    reset(rude);

    client.set_nonblocking(false).unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let mut reply = Vec::new();
    client.read_to_end(&mut reply).unwrap();
    assert!(reply == bytes[..sent]);
    server.wait_until_idle();
    assert!(server.process.is_running());
}
