//! Streams, with blocking sockets from std as their peers.

use std::io::{self, Read, Write};
use std::net::{self, IpAddr, Ipv4Addr, SocketAddr};
use std::thread;

use safe_uv::{Check, Loop, TcpListener, TcpStream};
use socket2::{Domain, Socket, Type};

use crate::support::Log;

pub const ANY_PORT: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 0);

fn is_cancelled(error: &io::Error) -> bool {
    match cfg!(unix) {
        true => error.raw_os_error() == Some(libc::ECANCELED),
        false => error.to_string() == "operation canceled",
    }
}

fn outcome<T>(result: &io::Result<T>) -> String {
    match result {
        Ok(_) => "ok".into(),
        Err(error) if is_cancelled(error) => "cancelled".into(),
        Err(error) => format!("{:?}", error.kind()),
    }
}

fn record(log: &Log, name: &'static str) -> impl FnOnce(&Loop, &TcpStream, io::Result<()>) + use<> {
    let log = log.clone();
    move |_, _, result| log.push(format!("{name} {}", outcome(&result)))
}

fn record_reads(stream: &TcpStream, log: &Log) {
    let log = log.clone();
    let started = stream.start_reading(move |_, _, result| match result {
        Ok(bytes) => log.push(format!("read {}", bytes.len())),
        Err(_) => log.push(format!("read {}", outcome(&result))),
    });
    started.unwrap();
}

/// A stream whose connect callback has not run yet, and its peer.
fn connecting(event_loop: &Loop, log: &Log) -> (TcpStream, net::TcpStream) {
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    let stream = TcpStream::connect(event_loop, address, record(log, "connect")).unwrap();
    (stream, listener.accept().unwrap().0)
}

fn connected() -> (Loop, Log, TcpStream, net::TcpStream) {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (stream, peer) = connecting(&event_loop, &log);
    event_loop.run().unwrap();
    log.expect(&["connect ok"]);
    assert_eq!(stream.peer_addr().unwrap(), peer.local_addr().unwrap());
    assert_eq!(stream.local_addr().unwrap(), peer.peer_addr().unwrap());
    (event_loop, log, stream, peer)
}

/// Writes until more than a megabyte is queued, and returns all that was written.
fn fill(stream: &TcpStream) -> Vec<u8> {
    let mut written = Vec::new();
    while stream.queued_bytes() <= 1 << 20 {
        let block = vec![(written.len() >> 18) as u8; 1 << 18];
        written.extend(&block);
        stream.write(block, |_, _, _| {}).unwrap();
    }
    written
}

pub fn a_write_owns_its_bytes_and_shows_backpressure() {
    let (event_loop, log, stream, mut peer) = connected();
    let written = fill(&stream);
    assert_eq!(stream.try_write(b"no overtaking").unwrap(), 0);
    stream.write(Vec::new(), record(&log, "write")).unwrap();
    stream.shutdown(record(&log, "shutdown")).unwrap();
    let late = stream.write(vec![1], record(&log, "late"));
    assert_eq!(outcome(&late), "BrokenPipe");

    let reader = thread::spawn(move || {
        let mut received = Vec::new();
        peer.read_to_end(&mut received).map(|_| received)
    });
    event_loop.run().unwrap();
    log.expect(&["write ok", "shutdown ok"]);
    assert_eq!(stream.queued_bytes(), 0);
    assert!(reader.join().unwrap().unwrap() == written);
}

pub fn closing_cancels_what_has_not_finished() {
    let (event_loop, log, stream, _peer) = connected();
    fill(&stream);
    stream.write(vec![1], record(&log, "write")).unwrap();
    stream.shutdown(record(&log, "shutdown")).unwrap();
    drop(stream);
    event_loop.run().unwrap();
    log.expect(&["write cancelled", "shutdown cancelled"]);

    drop(connecting(&event_loop, &log));
    event_loop.run().unwrap();
    log.expect(&["connect cancelled"]);
}

pub fn dropping_the_loop_drops_requests_uncalled() {
    let (event_loop, log, stream, _peer) = connected();
    fill(&stream);
    let captured = log.on_drop("dropped");
    stream.write(vec![1], |_, _, _| drop(captured)).unwrap();
    stream.shutdown(record(&log, "shutdown")).unwrap();
    let _other = connecting(&event_loop, &log);
    drop(event_loop);
    log.expect(&["dropped"]);
}

pub fn writes_and_reads_may_start_before_the_connection() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (stream, mut peer) = connecting(&event_loop, &log);
    assert_eq!(stream.try_write(b"early").unwrap(), 0);
    stream.write(b"early".into(), |_, _, _| {}).unwrap();
    record_reads(&stream, &log);
    let peer = thread::spawn(move || {
        let mut early = [0; 5];
        peer.read_exact(&mut early).unwrap();
        peer.write_all(b"!").map(|()| early)
    });
    event_loop.run().unwrap();
    log.expect(&["connect ok", "read 1", "read 0"]);
    assert_eq!(&peer.join().unwrap().unwrap(), b"early");
}

pub fn early_writes_keep_their_order_and_an_early_read_can_be_stopped() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    let last = |_: &Loop, stream: &TcpStream, _| {
        stream
            .write(b"c".into(), |_, stream, _| {
                stream.shutdown(|_, _, _| {}).unwrap()
            })
            .unwrap();
    };
    let stream = TcpStream::connect(&event_loop, listener.local_addr().unwrap(), last).unwrap();
    let mut peer = listener.accept().unwrap().0;
    peer.write_all(b"unwanted").unwrap();
    stream.write(b"a".into(), record(&log, "a")).unwrap();
    stream.write(b"b".into(), record(&log, "b")).unwrap();
    assert_eq!(stream.queued_bytes(), 2);
    record_reads(&stream, &log);
    stream.stop_reading();
    event_loop.run().unwrap();
    log.expect(&["a ok", "b ok"]);
    assert_eq!(io::read_to_string(peer).unwrap(), "abc");
}

/// libuv accepts the request, and then never calls its callback.
pub fn shutdown_before_the_connection_is_refused() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (stream, _peer) = connecting(&event_loop, &log);
    let early = stream.shutdown(record(&log, "shutdown"));
    assert_eq!(outcome(&early), "NotConnected");
    event_loop.run().unwrap();
    log.expect(&["connect ok"]);
}

/// libuv would report the end of the stream to the reader, and strand the shutdown.
pub fn a_failed_connect_leaves_nothing_waiting() {
    let not_listening = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    not_listening.bind(&ANY_PORT.into()).unwrap();
    let address = not_listening.local_addr().unwrap().as_socket().unwrap();

    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let seen = log.clone();
    let stream = TcpStream::connect(&event_loop, address, move |_, stream, result| {
        seen.push(outcome(&result));
        assert!(stream.shutdown(|_, _, _| {}).is_err());
    });
    let stream = stream.unwrap();
    stream.write(vec![1], record(&log, "write")).unwrap();
    record_reads(&stream, &log);
    event_loop.run().unwrap();
    log.expect(&["ConnectionRefused", "write cancelled"]);
}

pub fn reading_after_the_end_finds_the_end_again() {
    let (event_loop, log, stream, peer) = connected();
    drop(peer);
    record_reads(&stream, &log);
    event_loop.run().unwrap();
    stream.resume_reading().unwrap();
    event_loop.run().unwrap();
    log.expect(&["read 0", "read 0"]);
}

/// The poll after the connects collects the first stream's byte and the second's
/// hang-up, and the first's callback starts to read the second.
pub fn a_hang_up_seen_before_reading_starts_loses_no_bytes() {
    hang_up_among(0);
}

/// After a full batch of 1,024 events libuv polls again, and sees the same hang-up.
#[cfg(target_os = "linux")]
pub fn a_hang_up_seen_in_several_batches_loses_no_bytes() {
    testkit::scenario::skip_under_valgrind();
    testkit::server::crowd::allow_many_descriptors();
    hang_up_among(1100);
}

fn hang_up_among(others: usize) {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let quiet = Log::default();
    let mut others: Vec<_> = (0..others)
        .map(|_| connecting(&event_loop, &quiet))
        .collect();
    event_loop.run().unwrap();
    let (first, mut first_peer) = connecting(&event_loop, &log);
    let (second, mut second_peer) = connecting(&event_loop, &log);
    let check = Check::new(&event_loop).unwrap();
    check.start(|event_loop, _| event_loop.stop()).unwrap();
    event_loop.run().unwrap();
    drop(check);
    log.expect(&["connect ok"; 2]);

    first_peer.write_all(b"1").unwrap();
    let reply_and_hang_up = move |_: &Loop, _: &TcpStream, _| {
        second_peer.write_all(b"reply").unwrap();
    };
    second.shutdown(reply_and_hang_up).unwrap();
    let seen = log.clone();
    let started = first.start_reading(move |_, first, _| {
        first.stop_reading();
        record_reads(&second, &seen);
    });
    started.unwrap();
    for (other, peer) in &mut others {
        peer.write_all(b"1").unwrap();
        other
            .start_reading(|_, other, _| other.stop_reading())
            .unwrap();
    }
    event_loop.run().unwrap();
    log.expect(&["read 5", "read 0"]);
}

pub fn writing_to_a_peer_that_has_gone_is_an_error() {
    use io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset};
    let (_event_loop, _, stream, peer) = connected();
    drop(peer);
    let error = std::iter::repeat_with(|| stream.try_write(b"late")).find_map(Result::err);
    let kind = error.unwrap().kind();
    assert!(
        [BrokenPipe, ConnectionAborted, ConnectionReset].contains(&kind),
        "{kind}"
    );
}

#[cfg(unix)]
pub fn a_reset_is_an_error() {
    let (event_loop, log, stream, peer) = connected();
    let linger = Some(std::time::Duration::ZERO);
    socket2::SockRef::from(&peer).set_linger(linger).unwrap();
    drop(peer);
    record_reads(&stream, &log);
    event_loop.run().unwrap();
    log.expect(&["read ConnectionReset"]);
    assert_eq!(outcome(&stream.resume_reading()), "NotConnected");
    assert_eq!(outcome(&stream.try_write(b"late")), "BrokenPipe");
}

#[cfg(unix)]
pub fn resuming_in_the_last_callback_repeats_the_end_but_not_an_error() {
    let end = ["read ok", "resume ok", "read ok"];
    let error = ["read ConnectionReset", "resume NotConnected"];
    for (linger, expected) in [
        (None, &end[..]),
        (Some(std::time::Duration::ZERO), &error[..]),
    ] {
        let (event_loop, log, stream, peer) = connected();
        socket2::SockRef::from(&peer).set_linger(linger).unwrap();
        drop(peer);
        let (seen, mut first) = (log.clone(), true);
        let started = stream.start_reading(move |_, stream, result| {
            seen.push(format!("read {}", outcome(&result)));
            if std::mem::take(&mut first) {
                seen.push(format!("resume {}", outcome(&stream.resume_reading())));
            }
        });
        started.unwrap();
        event_loop.run().unwrap();
        log.expect(expected);
    }
}

pub fn a_connection_waits_until_it_is_accepted() {
    let event_loop = Loop::new().unwrap();
    let listener = TcpListener::bind(&event_loop, ANY_PORT, |event_loop, _| event_loop.stop());
    let listener = listener.unwrap();
    let address = listener.local_addr().unwrap();
    let second = TcpListener::bind(&event_loop, address, |_, _| {});
    assert_eq!(outcome(&second), "AddrInUse");

    // On Unix the second waits for its turn. On Windows libuv would take both at once.
    let connect = || net::TcpStream::connect(address).unwrap();
    let mut early = cfg!(unix)
        .then(|| [connect(), connect()])
        .into_iter()
        .flatten();
    for _ in 0..2 {
        let client = early.next().unwrap_or_else(connect);
        assert_eq!(outcome(&listener.accept()), "WouldBlock");
        event_loop.run().unwrap();
        let accepted = listener.accept().unwrap();
        assert_eq!(accepted.peer_addr().unwrap(), client.local_addr().unwrap());
    }
}
