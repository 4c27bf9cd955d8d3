use std::net::{SocketAddr, UdpSocket};
use std::process::Command;
use std::time::{Duration, Instant};

use testkit::{Run, command, time_limit, uninterrupted};

const NEVER_MS: u64 = 600_000;

fn server() -> UdpSocket {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(time_limit())).unwrap();
    socket
}

fn client(server: &UdpSocket, message: &str, timeout_ms: u64) -> Command {
    let mut command = command(env!("CARGO_BIN_EXE_udp_client"));
    command
        .arg(server.local_addr().unwrap().to_string())
        .arg(message);
    command.env("TIMEOUT_MS", timeout_ms.to_string());
    command
}

fn expect(server: &UdpSocket, message: &str) -> SocketAddr {
    let mut buffer = [0; 64];
    let (count, sender) = uninterrupted(|| server.recv_from(&mut buffer)).unwrap();
    assert_eq!(&buffer[..count], message.as_bytes());
    sender
}

#[test]
fn a_lost_request_is_sent_again() {
    let server = server();
    let running = client(&server, "ping", 500).start();
    expect(&server, "ping");
    server.send_to(b"pong", expect(&server, "ping")).unwrap();
    let finished = running.wait();
    assert!(finished.status.success(), "{finished:?}");
    assert_eq!(finished.stdout, b"pong\n");
}

#[test]
fn it_sends_four_times_and_doubles_the_wait() {
    let server = server();
    let start = Instant::now();
    let message = client(&server, "ping", 20).run().failure(1);
    assert!(start.elapsed() >= Duration::from_millis(290));
    assert!(
        message.ends_with("no reply after 4 attempts\n"),
        "{message}"
    );
    for _ in 0..4 {
        expect(&server, "ping");
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.recv(&mut [0; 8]).is_err());
}

#[test]
fn an_empty_reply_counts_and_a_strangers_does_not() {
    let (server, stranger) = (server(), server());
    let running = client(&server, "", NEVER_MS).start();
    let sender = expect(&server, "");
    stranger.send_to(b"stray", sender).unwrap();
    server.send_to(b"", sender).unwrap();
    assert_eq!(running.wait().success(), "\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_slow_reader_of_a_non_blocking_output_gets_everything() {
    let (server, reply) = (server(), "a line\n".repeat(9000));
    let (reader, writer, held) = testkit::server::inherited::full_pipe(libc::O_NONBLOCK);
    let running = client(&server, "ping", NEVER_MS).stdout(writer).start();
    let sender = expect(&server, "ping");
    server.send_to(reply.as_bytes(), sender).unwrap();
    std::thread::sleep(Duration::from_millis(200));
    let output = std::io::read_to_string(reader).unwrap();
    running.wait().success();
    assert!(output[held..] == reply);
}

#[test]
#[cfg_attr(not(unix), ignore = "Unix only: on Windows, libuv drops refusals")]
fn a_refusal_ends_the_wait() {
    // Connected to itself, it keeps its port and refuses everyone else.
    let server = server();
    server.connect(server.local_addr().unwrap()).unwrap();
    let message = client(&server, "ping", NEVER_MS).run().failure(1);
    assert!(message.contains("Connection refused"), "{message}");
}

#[test]
#[cfg_attr(
    not(unix),
    ignore = "Unix only: the message is too long for a command line on Windows"
)]
fn an_oversized_message_fails_at_once() {
    let message = client(&server(), &"x".repeat(65_508), NEVER_MS)
        .run()
        .failure(1);
    assert!(message.contains("Message too long"), "{message}");
}

#[test]
fn a_wait_of_zero_is_wrong_usage() {
    assert!(
        client(&server(), "ping", 0)
            .run()
            .failure(2)
            .starts_with("usage")
    );
}
