//! Many connections, for a server of any protocol. Each case takes the command
//! that starts the server, and an [`Ask`] that speaks to it.

use std::io::Read;
use std::net::{Shutdown, TcpStream};
use std::process::Command;

use super::Server;
use crate::uninterrupted;

/// Sends one request that holds the text, and asserts that the reply is right.
/// The connection stays open.
pub type Ask = fn(&TcpStream, &str);

/// Tests a server with 1,000 connections, thousands of short ones, and too many:
/// `testkit::crowd_tests!(command(PROGRAM), ask);`
#[macro_export]
macro_rules! crowd_tests {
    ($command:expr, $ask:expr) => {
        $crate::server_cases!(($command, $ask), crowd:
            serves_1000_connections_at_once,
        );
        $crate::server_cases!(linux ($command, $ask), crowd:
            connections_leave_nothing_behind,
            recovers_from_the_descriptor_limit,
        );
    };
}

/// A server with no clients that has served some, and so has set up all that it needs.
fn warm_server(mut command: Command, ask: Ask) -> Server {
    let mut server = Server::start(&mut command);
    (0..100).for_each(|_| visit(&server, ask));
    server.wait_until_idle();
    server
}

/// One whole connection, which ends when the server has ended its side.
fn visit(server: &Server, ask: Ask) {
    let client = server.connect();
    ask(&client, "a visit");
    client.shutdown(Shutdown::Write).expect("a half-close");
    assert_ended(&client);
}

#[track_caller]
fn assert_ended(mut client: &TcpStream) {
    let ending = uninterrupted(|| client.read(&mut [0])).map_err(|error| error.kind());
    assert_eq!(ending, Ok(0), "the server should end this connection");
}

pub fn serves_1000_connections_at_once(mut command: Command, ask: Ask) {
    allow_many_descriptors();
    let server = Server::start(&mut command);
    let open = |number| {
        let client = server.connect();
        ask(&client, &format!("hello from {number}"));
        client
    };
    let clients: Vec<TcpStream> = (0..1000).map(open).collect();
    for (number, client) in clients.iter().enumerate() {
        ask(client, &format!("{number} again"));
    }
    drop(clients);
    server.stop();
}

pub fn connections_leave_nothing_behind(command: Command, ask: Ask) {
    let mut server = warm_server(command, ask);
    let (descriptors, memory) = (server.descriptors(), server.memory());
    (0..3000).for_each(|_| visit(&server, ask));
    server.wait_for_descriptors(descriptors);
    // Less than one leak of the smallest heap block on each connection.
    server.assert_growth_under(3000 * 32, memory);
    server.stop();
}

#[cfg(target_os = "linux")]
pub fn recovers_from_the_descriptor_limit(command: Command, ask: Ask) {
    let mut server = warm_server(command, ask);
    let before = server.descriptors();
    let early = server.connect();
    ask(&early, "before");

    let limit = before + 10;
    set_descriptor_limit(server.process.pid(), limit as libc::rlim_t);
    let crowd: Vec<TcpStream> = (0..limit).map(|_| server.connect()).collect();
    assert_ended(crowd.last().expect("a client"));
    server.wait_until_idle();
    ask(&early, "at the limit");

    drop((early, crowd));
    server.wait_for_descriptors(before);
    visit(&server, ask);
    server.stop();
}

/// Raises this process's limit, often 1,024 or 256, for it and the servers that it starts.
pub fn allow_many_descriptors() {
    // SAFETY: zero is a valid `rlimit`, and both calls are given one.
    #[cfg(unix)]
    unsafe {
        let mut limit = std::mem::zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit), 0);
        limit.rlim_cur = limit.rlim_cur.max(8192).min(limit.rlim_max);
        assert_eq!(libc::setrlimit(libc::RLIMIT_NOFILE, &limit), 0);
    }
}

/// Sets the soft limit of process `pid` as near to `count` as is allowed.
#[cfg(target_os = "linux")]
fn set_descriptor_limit(pid: i32, count: libc::rlim_t) {
    let mut limit = libc::rlimit {
        rlim_cur: 0,
        rlim_max: 0,
    };
    // SAFETY: each pointer is null or points to `limit`.
    unsafe {
        assert_eq!(
            libc::prlimit(pid, libc::RLIMIT_NOFILE, std::ptr::null(), &mut limit),
            0
        );
        limit.rlim_cur = count.min(limit.rlim_max);
        assert_eq!(
            libc::prlimit(pid, libc::RLIMIT_NOFILE, &limit, std::ptr::null_mut()),
            0
        );
    }
}
