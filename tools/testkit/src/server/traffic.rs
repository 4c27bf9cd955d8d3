//! What the echo suite's clients send, and the check on what comes back.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;
use std::time::Duration;

use super::Server;
use crate::uninterrupted;

/// More than the kernel's buffers hold for one connection.
const FLOOD_BYTES: usize = 64_000_000;

/// Noise that repeats with a prime period, so that no buffer's size hides a slip.
static NOISE: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut state = 1_u32;
    let next = |_| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 24) as u8
    };
    (0..262_139).map(next).collect()
});

/// The next part of the noise from `position`, stopping at `end` or sooner.
fn noise(position: usize, end: usize) -> &'static [u8] {
    let rest = &NOISE[position % NOISE.len()..];
    &rest[..rest.len().min(end - position)]
}

pub(super) fn send(mut stream: &TcpStream, total: usize) {
    let mut sent = 0;
    while sent < total {
        sent += uninterrupted(|| stream.write(noise(sent, total))).expect("a write");
    }
}

/// Sends without reading, until the server takes no more or has taken a flood.
/// Returns how much was sent.
pub(super) fn flood(server: &mut Server, mut stream: &TcpStream) -> usize {
    stream.set_nonblocking(true).expect("a socket");
    let mut sent = 0;
    let mut sent_when_idle = None;
    while sent < FLOOD_BYTES {
        match stream.write(noise(sent, FLOOD_BYTES)) {
            Ok(count) => sent += count,
            Err(error) if error.kind() != ErrorKind::WouldBlock => panic!("a write: {error}"),
            Err(_) if sent_when_idle == Some(sent) => break,
            Err(_) => {
                server.wait_until_idle();
                sent_when_idle = Some(sent);
            }
        }
    }
    stream.set_nonblocking(false).expect("a socket");
    sent
}

/// Reads to the end, and asserts that it is the `total` bytes that were sent.
pub(super) fn expect_echo(mut stream: &TcpStream, total: usize) {
    let mut buffer = vec![0; NOISE.len().min(total + 1)];
    let mut received = 0;
    loop {
        let expected = noise(received, received + buffer.len());
        let count = uninterrupted(|| stream.read(&mut buffer[..expected.len()])).expect("a read");
        if count == 0 {
            break;
        }
        assert!(
            buffer[..count] == expected[..count],
            "the echo differs after byte {received}"
        );
        received += count;
    }
    assert_eq!(received, total, "the echo has the wrong length");
}

/// Sends a short message, and asserts that it comes back.
#[track_caller]
pub fn ping(mut stream: &TcpStream, message: &str) {
    stream.write_all(message.as_bytes()).expect("a write");
    let mut reply = vec![0; message.len()];
    stream.read_exact(&mut reply).expect("a reply");
    assert_eq!(String::from_utf8_lossy(&reply), message);
}

/// Ends the connection with a reset.
pub fn reset(stream: TcpStream) {
    let socket = socket2::SockRef::from(&stream);
    socket.set_linger(Some(Duration::ZERO)).expect("a socket");
}
