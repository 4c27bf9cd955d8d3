//! `tcp_client` against servers that behave well, slowly and badly.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;
use std::process::Command;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

#[cfg(unix)]
use testkit::server::inherited::full_pipe;
use testkit::{Run, command, time_limit, valgrind};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tcp_client");

/// A client that is as patient as the test.
fn client(address: SocketAddr, message: impl AsRef<OsStr>) -> Command {
    let mut command = command(PROGRAM);
    command.arg(address.to_string()).arg(message);
    command.env("TIMEOUT_MS", time_limit().as_millis().to_string());
    command
}

/// Serves one connection on a thread.
fn serve<T: Send + 'static>(
    address: &str,
    handle: impl FnOnce(TcpStream) -> T + Send + 'static,
) -> (SocketAddr, JoinHandle<T>) {
    let listener = TcpListener::bind(address).unwrap();
    let address = listener.local_addr().unwrap();
    let server = thread::spawn(move || handle(listener.accept().unwrap().0));
    (address, server)
}

/// Returns only if the client half-closes.
fn request(stream: &mut TcpStream) -> Vec<u8> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    bytes
}

fn echo(mut stream: TcpStream) {
    let bytes = request(&mut stream);
    stream.write_all(&bytes).unwrap();
}

/// Close to the 128 KiB that Linux allows one argument, or to Windows's 32 K characters.
fn large_message() -> String {
    let count = if cfg!(windows) { 5_000 } else { 20_000 };
    (0..count).map(|number| format!("{number:05} ")).collect()
}

#[test]
#[cfg(unix)]
fn sends_exactly_the_message_and_ends_the_reply_with_one_newline() {
    let large = large_message();
    let cases: [(&[u8], &[u8]); 5] = [
        (b"", b""),
        (b"hello", b"\n"),
        (b"hello\n", b""),
        (b"-\xff\xfe\r", b"\n"),
        (large.as_bytes(), b"\n"),
    ];
    for (message, added) in cases {
        let (address, _) = serve("127.0.0.1:0", echo);
        let finished = client(
            address,
            <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(message),
        )
        .run();
        assert!(finished.stdout == [message, added].concat());
        finished.success();
    }
}

#[test]
fn speaks_ipv6() {
    if TcpListener::bind("[::1]:0").is_err() {
        // On a machine without IPv6, the client must say that it cannot.
        let error = client("[::1]:0".parse().unwrap(), "six").run().failure(1);
        return assert!(error.contains("cannot connect"), "{error}");
    }
    let (address, _) = serve("[::1]:0", echo);
    assert_eq!(client(address, "six").run().success(), "six\n");
}

#[test]
fn prints_a_large_reply_that_comes_before_the_server_reads() {
    let reply = large_message().repeat(80) + "\n";
    let sent = reply.clone();
    let (address, server) = serve("127.0.0.1:0", move |mut stream| {
        stream.write_all(sent.as_bytes()).unwrap();
        request(&mut stream)
    });
    assert!(client(address, large_message()).run().success() == reply);
    assert!(server.join().unwrap() == large_message().as_bytes());
}

#[test]
#[cfg(target_os = "linux")]
fn finishes_sending_when_the_server_half_closes_first() {
    // Small segments and a small window keep most of the message in libuv's queue.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    for (level, name) in [
        (libc::IPPROTO_TCP, libc::TCP_MAXSEG),
        (libc::SOL_SOCKET, libc::SO_RCVBUF),
    ] {
        let value: libc::c_int = 1024;
        let value = (&raw const value).cast();
        // SAFETY: both options take one `c_int`.
        let status = unsafe { libc::setsockopt(listener.as_raw_fd(), level, name, value, 4) };
        assert_eq!(status, 0);
    }
    let mut running = client(listener.local_addr().unwrap(), large_message()).start();
    let (mut stream, _) = listener.accept().unwrap();
    stream.write_all(b"early\n").unwrap();
    stream.shutdown(std::net::Shutdown::Write).unwrap();
    assert_eq!(running.read_line(), "early");
    assert!(request(&mut stream) == large_message().as_bytes());
    running.wait().success();
}

#[test]
#[cfg(target_os = "linux")]
fn a_refused_connection_is_a_clear_error() {
    // An accepted connection keeps the port from others once nothing listens there.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _held = (
        TcpStream::connect(address).unwrap(),
        listener.accept().unwrap(),
    );
    // SAFETY: `shutdown` takes no pointers.
    let status = unsafe { libc::shutdown(listener.as_raw_fd(), libc::SHUT_RD) };
    assert_eq!(status, 0);
    assert_eq!(
        client(address, "hello").run().failure(1),
        format!("tcp_client: {address}: cannot connect: connection refused\n")
    );
}

#[track_caller]
fn assert_times_out(address: SocketAddr, action: &str) {
    let timeout = if valgrind::enabled() { 2000 } else { 300 };
    let start = Instant::now();
    let mut command = client(address, "hello");
    let finished = command.env("TIMEOUT_MS", timeout.to_string()).run();
    assert_eq!(
        finished.failure(1),
        format!("tcp_client: {address}: cannot {action}: timed out\n")
    );
    assert!(start.elapsed() >= Duration::from_millis(timeout - 10));
}

#[test]
#[cfg(target_os = "linux")]
fn gives_up_on_a_connection_that_is_never_made() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    // SAFETY: `listen` takes no pointers.
    assert_eq!(unsafe { libc::listen(listener.as_raw_fd(), 1) }, 0);
    let address = listener.local_addr().unwrap();
    let _fill_the_backlog = [(); 2].map(|()| TcpStream::connect(address).unwrap());
    assert_times_out(address, "connect");
}

#[test]
fn gives_up_on_a_server_that_never_answers() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    assert_times_out(listener.local_addr().unwrap(), "read the reply");
}

#[test]
#[cfg(unix)]
fn time_spent_waiting_for_standard_output_is_not_the_servers_silence() {
    let timeout = if valgrind::enabled() { 3000 } else { 600 };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (mut reader, writer, held) = full_pipe(0);
    let running = client(listener.local_addr().unwrap(), "hello")
        .env("TIMEOUT_MS", timeout.to_string())
        .stdout(writer)
        .start();

    let (mut stream, _) = listener.accept().unwrap();
    request(&mut stream);
    stream.write_all(b"one\n").unwrap();
    thread::sleep(Duration::from_millis(timeout + 100));
    reader.read_exact(&mut vec![0; held]).unwrap();
    reader.read_exact(&mut [0; 4]).unwrap();
    thread::sleep(Duration::from_millis(20));
    stream.write_all(b"two\n").unwrap();
    drop(stream);
    running.wait().success();
    assert_eq!(std::io::read_to_string(reader).unwrap(), "two\n");
}

#[test]
#[cfg(unix)]
fn a_slow_reader_of_a_non_blocking_output_gets_everything() {
    let reply = large_message().repeat(8);
    let sent = reply.clone();
    let (address, _) = serve("127.0.0.1:0", move |mut stream| {
        request(&mut stream);
        stream.write_all(sent.as_bytes()).unwrap();
    });
    let (reader, writer, held) = full_pipe(libc::O_NONBLOCK);
    let running = client(address, "hello").stdout(writer).start();
    thread::sleep(Duration::from_millis(200));
    let output = std::io::read_to_string(reader).unwrap();
    running.wait().success();
    assert!(output[held..] == reply + "\n");
}

#[test]
#[cfg_attr(
    not(unix),
    ignore = "Unix only: Wine sends an ordinary end before the reset"
)]
fn a_reset_is_an_error_after_the_part_that_came() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut running = client(listener.local_addr().unwrap(), "hello").start();
    let (mut stream, _) = listener.accept().unwrap();
    stream.peek(&mut [0]).unwrap();
    stream.write_all(b"part\n").unwrap();
    assert_eq!(running.read_line(), "part");
    testkit::server::reset(stream);
    let error = running.wait().failure(1);
    assert!(
        error.ends_with(": cannot read the reply: connection reset by peer\n"),
        "{error}"
    );
}

#[test]
#[cfg(unix)]
fn ends_quietly_when_nobody_reads_its_output() {
    let (address, _) = serve("127.0.0.1:0", |mut stream| {
        std::io::copy(&mut std::io::repeat(b'y'), &mut stream)
    });
    // Shut down, not dropped: another test's fork may hold a copy of a descriptor.
    let (output, _reader) = std::os::unix::net::UnixStream::pair().unwrap();
    output.shutdown(std::net::Shutdown::Write).unwrap();
    let output = std::os::fd::OwnedFd::from(output);
    client(address, "hello").stdout(output).run().success();
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: it writes to /dev/full"
)]
fn reports_output_that_cannot_be_written() {
    let (address, _) = serve("127.0.0.1:0", echo);
    let full = std::fs::File::create("/dev/full").unwrap();
    let error = client(address, "hello").stdout(full).run().failure(1);
    assert!(
        error.contains("cannot print the reply: No space left"),
        "{error}"
    );
}

#[test]
fn wrong_usage_exits_2() {
    for (arguments, complaint) in [
        (&[][..], "usage"),
        (&["127.0.0.1:0"], "usage"),
        (&["127.0.0.1:0", "two", "words"], "usage"),
        (&["127.0.0.1", "hello"], "not an address"),
        (&["one\ntwo", "hello"], r#""one\ntwo": not an address"#),
    ] {
        let error = command(PROGRAM).args(arguments).run().failure(2);
        assert!(error.contains(complaint), "{error}");
    }
    for timeout in ["0", "5s"] {
        let mut command = client(([127, 0, 0, 1], 0).into(), "hello");
        let error = command.env("TIMEOUT_MS", timeout).run().failure(2);
        assert!(error.contains("TIMEOUT_MS"), "{error}");
    }
}
