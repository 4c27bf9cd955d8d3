//! What every server in the book does, whatever its protocol. Each case takes
//! the path of the server's executable, and any arguments that go before `ADDR`.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, Ipv6Addr, TcpListener};
use std::process::Command;

use super::Server;
use crate::Run;

/// Tests a server's command line, first line, exit statuses and signals:
/// `testkit::server_tests!(env!("CARGO_BIN_EXE_NAME"));`
/// Any arguments that go before `ADDR` follow the program.
#[macro_export]
macro_rules! server_tests {
    ($program:expr $(, $argument:expr)*) => {
        $crate::server_cases!((&[$program $(, $argument)*]), conventions:
            listens_on_loopback_by_default,
            listens_on_an_ipv4_address,
            listens_on_an_ipv6_address,
            a_bad_address_is_wrong_usage,
            an_extra_argument_is_wrong_usage,
            an_address_in_use_is_reported,
        );
        $crate::server_cases!(unix (&[$program $(, $argument)*]), conventions:
            sigint_ends_it_cleanly,
            sigterm_ends_it_cleanly,
        );
        $crate::server_cases!(deadline (&[$program $(, $argument)*]), conventions:
            a_silent_client_is_cut_off_at_the_deadline,
        );
    };
}

pub(super) fn command(program: &[&str]) -> Command {
    let mut command = crate::command(program[0]);
    command.args(&program[1..]);
    command
}

pub fn listens_on_loopback_by_default(program: &[&str]) {
    let server = Server::start(&mut command(program));
    assert_eq!(server.address.ip(), Ipv4Addr::LOCALHOST);
    drop(server.connect());
    server.stop();
}

pub fn listens_on_an_ipv4_address(program: &[&str]) {
    // macOS has only the one loopback address.
    let ip = Ipv4Addr::new(127, 0, 0, if cfg!(target_os = "macos") { 1 } else { 2 });
    let server = Server::start(command(program).arg(format!("{ip}:0")));
    assert_eq!(server.address.ip(), ip);
    drop(server.connect());
    server.stop();
}

/// On a machine without IPv6, the server must say that it cannot.
pub fn listens_on_an_ipv6_address(program: &[&str]) {
    let mut command = command(program);
    command.arg("[::1]:0");
    if TcpListener::bind("[::1]:0").is_err() {
        assert_ne!(command.run().failure(1), "");
        return;
    }
    let server = Server::start(&mut command);
    assert_eq!(server.address.ip(), Ipv6Addr::LOCALHOST);
    drop(server.connect());
    server.stop();
}

pub fn a_bad_address_is_wrong_usage(program: &[&str]) {
    for address in ["", "127.0.0.1", "127.0.0.1:65536"] {
        assert_wrong_usage(program, &[address.as_ref()]);
    }
    #[cfg(unix)]
    assert_wrong_usage(
        program,
        &[std::os::unix::ffi::OsStrExt::from_bytes(b"\xff:0")],
    );
}

pub fn an_extra_argument_is_wrong_usage(program: &[&str]) {
    assert_wrong_usage(program, &["127.0.0.1:0".as_ref(), "extra".as_ref()]);
}

fn assert_wrong_usage(program: &[&str], arguments: &[&OsStr]) {
    let finished = command(program).args(arguments).run();
    assert_eq!(finished.stdout, b"", "{arguments:?}");
    let message = finished.failure(2);
    assert!(message.contains("usage"), "{arguments:?}: {message}");
}

pub fn an_address_in_use_is_reported(program: &[&str]) {
    let occupant = TcpListener::bind("127.0.0.1:0").expect("a port");
    let address = occupant.local_addr().expect("an address").to_string();
    let finished = command(program).arg(&address).run();
    assert_eq!(finished.stdout, b"");
    let message = finished.failure(1);
    assert!(
        message.contains(&address) && message.contains("already in use"),
        "{message}"
    );
}

/// The signal follows the first line at once, so the server must be watching by then.
#[cfg(unix)]
pub fn sigint_ends_it_cleanly(program: &[&str]) {
    let server = Server::start(&mut command(program));
    server.process.signal(libc::SIGINT);
    server.process.wait().success();
}

pub fn sigterm_ends_it_cleanly(program: &[&str]) {
    Server::start(&mut command(program)).stop();
}

pub fn a_silent_client_is_cut_off_at_the_deadline(program: &[&str]) {
    let mut server = Server::start(&mut command(program));
    let before = server.descriptors();
    let _client = server.connect();
    server.wait_for_descriptors(before + 1);
    server.stop();
}
