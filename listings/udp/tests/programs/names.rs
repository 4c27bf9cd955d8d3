//! Every lookup here is answered without a name server.

use std::fs::File;
#[cfg(target_os = "linux")]
use std::{
    net::{SocketAddr, TcpListener, TcpStream},
    os::fd::AsRawFd,
};

use testkit::{Run, command};

const LOOKUP: &str = env!("CARGO_BIN_EXE_dns_lookup");
const REVERSE: &str = env!("CARGO_BIN_EXE_dns_reverse");
const CONNECT: &str = env!("CARGO_BIN_EXE_dns_connect");

/// Fills the backlog, so that Linux ignores whoever connects next.
#[cfg(target_os = "linux")]
fn silence(listener: &TcpListener) -> [TcpStream; 2] {
    // SAFETY: `listen` takes no pointers.
    assert_eq!(unsafe { libc::listen(listener.as_raw_fd(), 1) }, 0);
    [(); 2].map(|()| TcpStream::connect(listener.local_addr().unwrap()).unwrap())
}

/// Listeners on one port of both loopback addresses, unless there is no IPv6.
#[cfg(target_os = "linux")]
fn loopback_pair() -> Option<[TcpListener; 2]> {
    loop {
        let v6 = TcpListener::bind("[::1]:0").ok()?;
        if let Ok(v4) = TcpListener::bind(("127.0.0.1", v6.local_addr().unwrap().port())) {
            return Some([v6, v4]);
        }
    }
}

#[cfg(target_os = "linux")]
fn connect(address: SocketAddr, timeout_ms: &str) -> testkit::Finished {
    command(CONNECT)
        .arg(address.port().to_string())
        .env("TIMEOUT_MS", timeout_ms)
        .run()
}

#[test]
#[cfg(target_os = "linux")]
fn it_stops_at_the_first_success_and_moves_on_from_a_failure() {
    let Some(mut pair) = loopback_pair() else {
        let message = command(CONNECT).args(["::1", "0"]).run().failure(1);
        return assert!(message.contains("every address failed"), "{message}");
    };
    let address = |listener: &TcpListener| listener.local_addr().unwrap();
    let chosen = connect(address(&pair[0]), "600000").success();
    if chosen != format!("connected to {}\n", address(&pair[0])) {
        pair.reverse();
    }
    let [first, second] = pair.each_ref().map(address);
    assert_eq!(chosen, format!("connected to {first}\n"));
    pair[0].accept().unwrap();
    pair[1].set_nonblocking(true).unwrap();
    assert!(pair[1].accept().is_err());

    let assert_moves_on = |timeout_ms, cause| {
        let finished = connect(first, timeout_ms);
        assert!(finished.status.success(), "{finished:?}");
        assert_eq!(finished.stderr, format!("dns_connect: {first}: {cause}\n"));
        assert_eq!(
            finished.stdout,
            format!("connected to {second}\n").as_bytes()
        );
    };
    let _queued = silence(&pair[0]);
    let slow = testkit::valgrind::enabled();
    assert_moves_on(if slow { "4000" } else { "500" }, "connection timed out");
    // SAFETY: `shutdown` takes no pointers. It ends the listening.
    let status = unsafe { libc::shutdown(pair[0].as_raw_fd(), libc::SHUT_RD) };
    assert_eq!(status, 0);
    assert_moves_on("600000", "Connection refused (os error 111)");
}

#[test]
fn without_a_host_it_tries_each_family_once() {
    let message = command(CONNECT).arg("0").run().failure(1);
    for address in ["[::1]:0: ", "127.0.0.1:0: "] {
        assert_eq!(message.matches(address).count(), 1, "{message}");
    }
}

#[test]
fn a_failed_lookup_ends_the_connection_attempt() {
    // libuv refuses this name before the resolver sees it.
    let too_long = format!("one\ntwo{}", "x".repeat(300));
    for (arguments, cause) in [
        // Each resolver has its own error for an unknown service.
        (
            ["127.0.0.1", "no-such-service"],
            if cfg!(target_os = "linux") {
                "service not available"
            } else {
                "cannot "
            },
        ),
        (["", "0"], "invalid argument"),
        ([&too_long, "0"], r"one\ntwo"),
    ] {
        let message = command(CONNECT).args(arguments).run().failure(1);
        assert!(message.to_lowercase().contains(cause), "{message}");
    }
}

#[test]
fn brackets_and_the_highest_port_are_accepted() {
    let output = command(LOOKUP).args(["[::1]", "65535"]).run().success();
    assert_eq!(output, "[::1]:65535\n");
}

#[test]
fn wrong_usage_is_refused() {
    for (program, arguments) in [
        (LOOKUP, &["127.0.0.1", "65536"][..]),
        (CONNECT, &[]),
        (CONNECT, &["--help"]),
        (REVERSE, &["localhost"]),
    ] {
        let message = command(program).args(arguments).run().failure(2);
        assert!(message.starts_with("usage"), "{message}");
    }
}

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: it writes to /dev/full"
)]
fn a_full_output_is_reported() {
    for program in [LOOKUP, REVERSE] {
        let full = File::options().write(true).open("/dev/full").unwrap();
        let message = command(program)
            .arg("127.0.0.1")
            .stdout(full)
            .run()
            .failure(1);
        assert!(message.contains("standard output"), "{message}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn each_program_waits_for_room_in_a_non_blocking_output() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let port = address.port().to_string();
    for (program, arguments, expected) in [
        (LOOKUP, &["127.0.0.1"][..], "127.0.0.1\n"),
        (REVERSE, &["127.0.0.1"], "localhost"),
        (CONNECT, &["127.0.0.1", &port], "connected to 127.0.0.1:"),
    ] {
        let (reader, writer, held) = testkit::server::inherited::full_pipe(libc::O_NONBLOCK);
        let process = command(program).args(arguments).stdout(writer).start();
        let mut stuck = testkit::server::Server { process, address };
        stuck.wait_until_idle();
        let output = std::io::read_to_string(reader).unwrap();
        stuck.process.wait().success();
        assert!(output[held..].starts_with(expected), "{program}");
    }
}
