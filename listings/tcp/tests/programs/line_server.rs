//! `tcp_line_server`: framing, order, bounds, and the ways that a connection ends.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use testkit::server::{Server, reset};
use testkit::{Run, command, time_limit, valgrind};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tcp_line_server");
const LIMIT: usize = 64 * 1024;
const ERROR: &str = "error: line over 65536 bytes\n";

testkit::server_tests!(PROGRAM);
testkit::inherited_tests!(PROGRAM);
testkit::crowd_tests!(program(), ask);

/// A server that never finds a test's client idle.
fn program() -> Command {
    let mut command = command(PROGRAM);
    command.env("IDLE_MS", "3600000");
    command
}

fn start() -> Server {
    Server::start(&mut program())
}

fn scaled(count: usize) -> usize {
    if valgrind::enabled() {
        count / 8
    } else {
        count
    }
}

fn hash(line: impl AsRef<[u8]>) -> String {
    let mut hash: u64 = 14695981039346656037;
    for &byte in line.as_ref() {
        hash = (hash ^ u64::from(byte)).wrapping_mul(1099511628211);
    }
    format!("{hash:016x}\n")
}

fn exchange(server: &Server, input: impl AsRef<[u8]>) -> String {
    exchange_on(server.connect(), input.as_ref())
}

/// Sends `input` and half-closes, while reading to the end.
fn exchange_on(stream: TcpStream, input: &[u8]) -> String {
    thread::scope(|scope| {
        scope.spawn(|| {
            (&stream).write_all(input).unwrap();
            stream.shutdown(Shutdown::Write).unwrap();
        });
        io::read_to_string(&stream).unwrap()
    })
}

fn read_reply(mut stream: &TcpStream) -> String {
    let mut reply = [0; 17];
    stream.read_exact(&mut reply).unwrap();
    String::from_utf8_lossy(&reply).into_owned()
}

fn ask(mut stream: &TcpStream, line: &str) {
    stream.write_all(format!("{line}\n").as_bytes()).unwrap();
    assert_eq!(read_reply(stream), hash(line));
}

/// Returns once the server has read all that `stream` has sent: the kernel has
/// none of it left to deliver, and another connection has been answered since.
fn wait_until_read(server: &Server, stream: &TcpStream) {
    #[cfg(not(target_os = "linux"))]
    let _ = stream; // Only Linux is asked. Elsewhere, two pieces may share a read.
    #[cfg(target_os = "linux")]
    testkit::wait_until(|| {
        use std::os::fd::AsRawFd;
        let mut unsent: libc::c_int = 0;
        // SAFETY: this request writes one `c_int`.
        let status = unsafe { libc::ioctl(stream.as_raw_fd(), libc::TIOCOUTQ, &mut unsent) };
        assert_eq!(status, 0);
        unsent == 0
    });
    assert_eq!(exchange(server, "\n"), hash(""));
}

/// Sends `pieces` so that no read holds bytes of two, and returns all replies.
fn exchange_in_pieces(server: &Server, pieces: &[&[u8]]) -> String {
    let mut stream = server.connect();
    stream.set_nodelay(true).unwrap();
    for piece in pieces {
        stream.write_all(piece).unwrap();
        wait_until_read(server, &stream);
    }
    stream.shutdown(Shutdown::Write).unwrap();
    io::read_to_string(stream).unwrap()
}

/// Sends lines of `a` without reading, until the kernel takes no more. Returns the bytes sent.
fn flood(mut stream: &TcpStream) -> usize {
    stream
        .set_write_timeout(Some(Duration::from_millis(200)))
        .unwrap();
    let lines = "a\n".repeat(32 * 1024);
    let mut sent = 0;
    loop {
        match stream.write(&lines.as_bytes()[sent % 2..]) {
            Ok(count) => sent += count,
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {
                return sent;
            }
            Err(error) => assert_eq!(error.kind(), ErrorKind::Interrupted),
        }
        assert!(sent < 256 << 20, "the server never stopped reading");
    }
}

#[test]
fn hashes_match_the_published_vectors() {
    let server = start();
    assert_eq!(
        exchange(&server, "\na\nfoobar\n"),
        "cbf29ce484222325\naf63dc4c8601ec8c\n85944171f73967e8\n"
    );
    server.stop();
}

#[test]
fn only_the_line_ending_is_left_out() {
    let server = start();
    let cases: [(&[u8], &[&[u8]]); 8] = [
        (b"", &[]),
        (b"\n\r\n\n", &[b"", b"", b""]),
        (b"a\nlast", &[b"a", b"last"]),
        (b"last\r", &[b"last\r"]),
        (b"a\rb\n", &[b"a\rb"]),
        (b"a\r\r\n", &[b"a\r"]),
        (b" a \t\n", &[b" a \t"]),
        (b"\0\xff\xfe\n", &[b"\0\xff\xfe"]),
    ];
    for (input, lines) in cases {
        let expected: String = lines.iter().map(hash).collect();
        assert_eq!(
            exchange(&server, input),
            expected,
            "{}",
            input.escape_ascii()
        );
    }
    server.stop();
}

#[test]
fn input_may_be_split_at_any_byte() {
    let server = start();
    let input = "a\r\n\né\rb\n\r\nend".as_bytes();
    let expected = ["a", "", "é\rb", "", "end"].map(hash).concat();
    for at in 1..input.len() {
        let (head, tail) = input.split_at(at);
        assert_eq!(
            exchange_in_pieces(&server, &[head, tail]),
            expected,
            "at {at}"
        );
    }
    let bytes: Vec<&[u8]> = input.chunks(1).collect();
    assert_eq!(exchange_in_pieces(&server, &bytes), expected);
    server.stop();
}

#[test]
fn the_limit_does_not_count_the_ending() {
    let server = start();
    let line = "x".repeat(LIMIT);
    for ending in ["\n", "\r\n", ""] {
        assert_eq!(exchange(&server, format!("{line}{ending}")), hash(&line));
        assert_eq!(exchange(&server, format!("{line}x{ending}")), ERROR);
    }
    let bytes = line.as_bytes();
    assert_eq!(
        exchange_in_pieces(&server, &[bytes, b"\r", b"\n"]),
        hash(&line)
    );
    assert_eq!(exchange_in_pieces(&server, &[bytes, b"\r", b"x\n"]), ERROR);
    assert_eq!(exchange_in_pieces(&server, &[bytes, b"\r"]), ERROR);
    server.stop();
}

#[test]
fn a_long_line_is_refused_before_it_ends() {
    let server = start();
    let mut stream = server.connect();
    stream.write_all(&[b'x'; LIMIT + 1]).unwrap();
    assert_eq!(io::read_to_string(stream).unwrap(), ERROR);
    server.stop();
}

#[test]
fn the_error_reaches_a_client_that_reads_only_after_sending() {
    let server = start();
    assert_eq!(exchange(&server, "a\n"), hash("a"));
    let memory = server.memory();
    let mut stream = server.connect();
    stream.write_all("a\n".repeat(1000).as_bytes()).unwrap();
    stream.write_all(&vec![b'x'; 64 << 20]).unwrap();
    stream.write_all(b"\nnever answered\n").unwrap();
    assert_eq!(
        io::read_to_string(&stream).unwrap(),
        hash("a").repeat(1000) + ERROR
    );
    server.assert_growth_under(1_000_000, memory);
    drop(stream);
    server.stop();
}

#[test]
fn replies_keep_their_order_when_jobs_differ_in_length() {
    let server = start();
    thread::scope(|scope| {
        for client in 0..4 {
            let stream = server.connect();
            scope.spawn(move || {
                let lines = (0..scaled(24_000)).map(|number| {
                    let padding = if number % 600 == 0 { 50_000 } else { 0 };
                    format!("{client} {number}{}", " ".repeat(padding))
                });
                let lines: Vec<String> = lines.collect();
                let expected: String = lines.iter().map(hash).collect();
                assert!(exchange_on(stream, lines.join("\n").as_bytes()) == expected);
            });
        }
    });
    server.stop();
}

#[test]
fn a_last_line_behind_a_full_job_is_answered() {
    let server = start();
    for count in [1023, 1024, 1025, 2048] {
        let replies = exchange(&server, "a\n".repeat(count) + "last");
        assert!(replies == hash("a").repeat(count) + &hash("last"));
    }
    server.stop();
}

#[test]
fn a_client_that_never_reads_costs_little_and_is_served_when_it_does() {
    let mut server = start();
    assert_eq!(exchange(&server, "a\n"), hash("a"));
    let memory = server.memory();
    let mut stream = server.connect();
    let lines = flood(&stream) / 2;
    server.wait_until_idle();
    server.assert_growth_under(1_000_000, memory);
    assert_eq!(exchange(&server, "other\n"), hash("other"));

    // Up to 5 MB of replies, which is more than the kernel had room for.
    let expected = hash("a").repeat(lines.min(300_000));
    let mut replies = vec![0; expected.len()];
    stream.read_exact(&mut replies).unwrap();
    assert!(replies == expected.as_bytes());
    drop(stream);
    server.stop();
}

/// Connections that have each had one reply, and have more lines waiting for the pool.
fn busy_clients(server: &Server, count: usize) -> Vec<TcpStream> {
    let input = format!("{}\n", "x".repeat(30)).repeat(2048);
    let streams: Vec<TcpStream> = (0..count).map(|_| server.connect()).collect();
    for mut stream in &streams {
        stream.write_all(input.as_bytes()).unwrap();
    }
    assert_eq!(read_reply(&streams[count - 1]), hash("x".repeat(30)));
    streams
}

#[test]
fn resets_with_jobs_in_flight_leave_nothing_behind() {
    let mut server = Server::start(program().env("UV_THREADPOOL_SIZE", "1"));
    let bystander = server.connect();
    ask(&bystander, "a");
    let descriptors = server.descriptors();
    for _ in 0..scaled(16) {
        busy_clients(&server, 16).into_iter().for_each(reset);
    }
    server.wait_for_descriptors(descriptors);
    ask(&bystander, "b");
    drop(bystander);
    server.stop();
}

#[test]
#[cfg(unix)]
fn a_signal_lets_jobs_finish_and_does_not_wait_for_a_stalled_client() {
    let mut server = Server::start(program().env("UV_THREADPOOL_SIZE", "1"));
    let stalled = server.connect();
    flood(&stalled);
    server.wait_until_idle();
    let mut working = server.connect();
    working.write_all("a\n".repeat(2000).as_bytes()).unwrap();
    assert_eq!(read_reply(&working), hash("a"));

    server.process.signal(libc::SIGTERM);
    working.shutdown(Shutdown::Write).unwrap();
    assert!(io::read_to_string(working).unwrap() == hash("a").repeat(1999));
    server.process.wait().success();
}

#[test]
#[cfg(unix)]
fn the_deadline_closes_connections_with_jobs_in_flight() {
    let server = Server::start(program().env("UV_THREADPOOL_SIZE", "1"));
    thread::scope(|scope| {
        // These clients never pause, so the one worker always has jobs waiting.
        for stream in busy_clients(&server, 8) {
            let mut replies = stream.try_clone().unwrap();
            scope.spawn(move || io::copy(&mut replies, &mut io::sink()));
            scope.spawn(move || io::copy(&mut io::repeat(b'\n'), &mut &stream));
        }
        server.stop();
    });
}

fn start_impatient(idle: Duration) -> Server {
    Server::start(program().env("IDLE_MS", idle.as_millis().to_string()))
}

#[test]
fn an_idle_connection_is_closed_without_an_answer_to_half_a_line() {
    let idle = Duration::from_millis(if valgrind::enabled() { 2000 } else { 300 });
    let server = start_impatient(idle);
    let start = Instant::now();
    let (silent, mut unfinished) = (server.connect(), server.connect());
    unfinished.write_all(b"half a li").unwrap();
    assert_eq!(io::read_to_string(silent).unwrap(), "");
    assert!(start.elapsed() >= idle - Duration::from_millis(10));
    assert_eq!(io::read_to_string(unfinished).unwrap(), "");
    server.stop();
}

#[test]
fn each_read_starts_the_idle_time_afresh() {
    let idle = Duration::from_millis(if valgrind::enabled() { 3000 } else { 1000 });
    let server = start_impatient(idle);
    let mut stream = server.connect();
    for _ in 0..12 {
        stream.write_all(b"x").unwrap();
        thread::sleep(idle / 10);
    }
    stream.write_all(b"\n").unwrap();
    assert_eq!(read_reply(&stream), hash("x".repeat(12)));
    drop(stream);
    server.stop();
}

#[test]
fn sending_does_not_keep_a_refused_or_stalled_client_open() {
    let server = start_impatient(Duration::from_millis(300));
    for piece in ["x", "\n"] {
        let mut stream = server.connect();
        let bytes = piece.repeat(LIMIT);
        let deadline = Instant::now() + time_limit();
        let error = loop {
            assert!(Instant::now() < deadline, "still open");
            match stream.write_all(bytes.as_bytes()) {
                Ok(()) => thread::sleep(Duration::from_millis(5)),
                Err(error) => break error.kind(),
            }
        };
        assert!(
            matches!(
                error,
                ErrorKind::ConnectionReset | ErrorKind::ConnectionAborted | ErrorKind::BrokenPipe
            ),
            "{error}"
        );
    }
    server.stop();
}

/// With a send buffer of megabytes, no write would finish within the idle time.
#[test]
#[ignore = "takes 8 s; run by `cargo xtask test`"]
fn a_client_that_keeps_reading_a_backlog_is_not_idle() {
    let server = start_impatient(Duration::from_secs(3));
    let stream = server.connect();
    ask(&stream, "a");
    let descriptors = server.descriptors();
    thread::scope(|scope| {
        // The replies to these would take minutes to read.
        scope.spawn(|| (&stream).write_all(&vec![b'\n'; 2_000_000]));
        let expected = hash("").repeat(600);
        let mut replies = vec![0; expected.len()];
        for _ in 0..160 {
            (&stream).read_exact(&mut replies).unwrap();
            assert!(replies == expected.as_bytes());
            assert_eq!(server.descriptors(), descriptors, "it was cut off");
            thread::sleep(Duration::from_millis(50));
        }
        stream.shutdown(Shutdown::Both).unwrap();
    });
    reset(stream);
    server.stop();
}

#[test]
fn a_wrong_idle_time_exits_2() {
    for idle in ["0", "30s", ""] {
        let error = program().env("IDLE_MS", idle).run().failure(2);
        assert!(error.contains("IDLE_MS"), "{error}");
    }
}
