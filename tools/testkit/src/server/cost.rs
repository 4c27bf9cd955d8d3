//! What an echo server spends on a connection and on a message.

use std::net::TcpStream;
use std::process::{Command, Stdio};

use super::Server;
use super::traffic::ping;

/// Never under valgrind, where most of the memory is valgrind's.
pub fn an_idle_connection_costs_at_most(bytes: usize, program: &str) {
    super::crowd::allow_many_descriptors();
    let mut plain = Command::new(program);
    let server = Server::start(plain.stdout(Stdio::piped()).stderr(Stdio::piped()));
    let open = |_| {
        let client = server.connect();
        ping(&client, "ping");
        client
    };
    let first = open(0);
    let before = server.memory();
    // Memory comes in pages, so with few connections one page more would decide the test.
    let clients: Vec<TcpStream> = (0..1000).map(open).collect();
    let each = (server.memory() - before) / clients.len();
    assert!(each <= bytes, "{each} bytes");
    drop((first, clients));
    server.stop();
}

/// Needs valgrind, which counts the allocations.
#[cfg(target_os = "linux")]
pub fn a_message_costs_no_allocation(program: &str) {
    let allocations = |messages| {
        let mut valgrind = Command::new("valgrind");
        valgrind.args(["--vgdb=no", program]);
        let mut server = Server::start(valgrind.stdout(Stdio::piped()).stderr(Stdio::piped()));
        let before = server.descriptors();
        let client = server.connect();
        (0..messages).for_each(|_| ping(&client, "ping"));
        drop(client);
        server.wait_for_descriptors(before);
        server.process.signal(libc::SIGTERM);
        let report = server.process.wait().stderr;
        let (_, usage) = report.split_once("total heap usage: ").expect(&report);
        usage.split_once(" allocs").expect(&report).0.to_owned()
    };
    assert_eq!(allocations(1), allocations(500));
}
