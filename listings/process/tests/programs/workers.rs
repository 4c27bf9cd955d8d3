//! `process_workers`: the parent with its workers, and a worker alone.
//!
//! Linux only: these tests follow a process through `/proc`.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;

use crate::support::{full_pipe, state, wait_until_asleep};
use testkit::server::Server;
use testkit::server::inherited::block_signals;
use testkit::{Run, command, time_limit, wait_until};

const PROGRAM: &str = env!("CARGO_BIN_EXE_process_workers");

// The suite's silent client expects the first process to keep the connection,
// so that case has its own version below.
testkit::server_cases!((&[PROGRAM]), conventions:
    listens_on_loopback_by_default,
    listens_on_an_ipv6_address,
    a_bad_address_is_wrong_usage,
    an_extra_argument_is_wrong_usage,
    an_address_in_use_is_reported,
    sigint_ends_it_cleanly,
);

fn greeting(mut client: &TcpStream) -> String {
    let mut line = [0; 9];
    client.read_exact(&mut line).unwrap();
    String::from_utf8_lossy(&line).into_owned()
}

fn assert_echoes_and_ends(mut client: &TcpStream) {
    client.write_all(b"hello").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    let mut reply = String::new();
    client.read_to_string(&mut reply).unwrap();
    assert_eq!(reply, "hello");
}

fn signal_worker(server: &Server, index: usize, signal: i32) -> i32 {
    let pid = server.process.pid();
    let children = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap();
    let worker = children.split(' ').nth(index).unwrap().parse().unwrap();
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(worker, signal) }, 0);
    worker
}

#[test]
fn workers_take_turns_and_the_parent_keeps_no_connection() {
    let mut server = Server::start(&mut command(PROGRAM));
    let before = server.descriptors();
    let clients: Vec<_> = (0..40).map(|_| server.connect()).collect();
    for (index, client) in clients.iter().enumerate() {
        assert_eq!(greeting(client), format!("worker {}\n", index % 2 + 1));
        assert_echoes_and_ends(client);
    }
    server.wait_for_descriptors(before);
    server.stop();
}

#[test]
#[ignore = "waits out the deadline; run by `cargo xtask test`"]
fn a_silent_client_is_cut_off_at_the_deadline() {
    let server = Server::start(&mut command(PROGRAM));
    let client = server.connect();
    assert_eq!(greeting(&client), "worker 1\n");
    server.stop();
}

#[test]
fn a_dead_worker_ends_the_server() {
    let server = Server::start(&mut command(PROGRAM));
    signal_worker(&server, 0, libc::SIGKILL);
    let message = server.process.wait().failure(1);
    assert!(
        message.contains("a worker ended: status 0, signal 9"),
        "{message}"
    );
}

#[test]
fn a_second_signal_kills_a_stuck_worker() {
    let mut server = Server::start(&mut command(PROGRAM));
    signal_worker(&server, 0, libc::SIGSTOP);
    // Those of the first half second count as one.
    wait_until(|| {
        server.process.signal(libc::SIGTERM);
        !server.process.is_running()
    });
    let message = server.process.wait().failure(1);
    assert!(message.contains("status 0, signal 9"), "{message}");
}

#[test]
fn sigterm_to_every_process_is_a_drain() {
    let server = Server::start(&mut command(PROGRAM));
    let clients = [server.connect(), server.connect()];
    for (index, client) in clients.iter().enumerate() {
        greeting(client);
        signal_worker(&server, index, libc::SIGTERM);
    }
    server.process.signal(libc::SIGTERM);
    clients.iter().for_each(assert_echoes_and_ends);
    server.process.wait().success();
}

#[test]
fn sigterm_to_every_process_is_no_failure_while_the_workers_start() {
    let server = Server::start(&mut command(PROGRAM));
    // SAFETY: `kill` takes no pointers.
    let status = unsafe { libc::kill(-server.process.pid(), libc::SIGTERM) };
    assert_eq!(status, 0);
    server.process.wait().success();
}

#[test]
#[ignore = "waits out the drain; run by `cargo xtask test`"]
fn a_stuck_worker_is_killed_at_the_deadline() {
    let server = Server::start(&mut command(PROGRAM));
    let worker = signal_worker(&server, 0, libc::SIGSTOP);
    server.process.signal(libc::SIGTERM);
    let message = server.process.wait().failure(1);
    assert!(message.contains("status 0, signal 9"), "{message}");
    assert_eq!(state(worker), None);
}

/// A channel holds under 300 messages, so some of these wait in the parent.
#[test]
fn connections_that_are_still_queued_are_served_in_the_drain() {
    let mut server = Server::start(&mut command(PROGRAM));
    let worker = signal_worker(&server, 0, libc::SIGSTOP);
    wait_until(|| state(worker) == Some('T'));
    let mut waiting = Vec::new();
    for _ in 0..350 {
        waiting.push(server.connect());
        greeting(&server.connect());
    }
    server.process.signal(libc::SIGTERM);
    server.wait_until_idle();
    // SAFETY: `kill` takes no pointers.
    assert_eq!(unsafe { libc::kill(worker, libc::SIGCONT) }, 0);
    for client in waiting {
        assert_eq!(greeting(&client), "worker 1\n");
    }
    server.process.wait().success();
}

#[test]
fn an_inherited_mask_does_not_keep_it_running() {
    Server::start(block_signals(&mut command(PROGRAM))).stop();
}

#[test]
fn a_full_output_does_not_keep_it_running() {
    let (_reader, writer) = full_pipe();
    let server = Server::start(command(PROGRAM).stderr(writer.try_clone().unwrap()));
    signal_worker(&server, 0, libc::SIGKILL);
    server.process.wait().failure(1);

    let server = command(PROGRAM).stdout(writer).start();
    wait_until_asleep(server.pid());
    server.signal(libc::SIGTERM);
    assert_eq!(server.wait().status.signal(), Some(libc::SIGTERM));
}

#[test]
fn the_workers_end_when_the_parent_is_killed() {
    let server = Server::start(&mut command(PROGRAM));
    server.process.signal(libc::SIGKILL);
    // The workers share the parent's outputs, and `wait` reads those to their end.
    assert_eq!(server.process.wait().stderr, "");
}

/// Valgrind does not follow a spawn, so this test plays the parent.
#[test]
fn a_worker_serves_what_it_is_sent() {
    let (channel, theirs) = UnixStream::pair().unwrap();
    let worker = command(PROGRAM)
        .args(["--worker", "7"])
        .stdin(OwnedFd::from(theirs))
        .start();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    client.set_read_timeout(Some(time_limit())).unwrap();
    send(&channel, listener.accept().unwrap().0);
    assert_eq!(greeting(&client), "worker 7\n");
    assert_echoes_and_ends(&client);
    drop(channel);
    worker.wait().success();
}

fn send(channel: &UnixStream, connection: TcpStream) {
    let mut control = [0_u64; 8];
    let mut byte = libc::iovec {
        iov_base: c".".as_ptr().cast_mut().cast(),
        iov_len: 1,
    };
    // SAFETY: `control` is aligned for a header, and has room for one descriptor.
    unsafe {
        let mut message = std::mem::zeroed::<libc::msghdr>();
        message.msg_iov = &raw mut byte;
        message.msg_iovlen = 1;
        message.msg_control = control.as_mut_ptr().cast();
        message.msg_controllen = libc::CMSG_SPACE(4) as _;
        let header = libc::CMSG_FIRSTHDR(&message);
        (*header).cmsg_level = libc::SOL_SOCKET;
        (*header).cmsg_type = libc::SCM_RIGHTS;
        (*header).cmsg_len = libc::CMSG_LEN(4) as _;
        libc::CMSG_DATA(header)
            .cast::<i32>()
            .write(connection.as_raw_fd());
        assert_eq!(libc::sendmsg(channel.as_raw_fd(), &message, 0), 1);
    }
}
