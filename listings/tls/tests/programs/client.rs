//! `tls_client`, against servers that end their replies in each way.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr};

use crate::common::{Accepted, OURS, STRANGER, serve_once, shell};
use testkit::server::Server;
use testkit::{Finished, Run, command, pattern};

const CLIENT: &str = env!("CARGO_BIN_EXE_tls_client");

fn fetch(roots: &str, name: &str, address: SocketAddr) -> Finished {
    command(CLIENT)
        .args([roots, name, &address.to_string()])
        .run()
}

fn reply(stream: &mut Accepted, bytes: &[u8]) {
    let expected = b"GET / HTTP/1.0\r\nHost: localhost\r\n\r\n";
    let mut request = vec![0; expected.len()];
    stream.read_exact(&mut request).unwrap();
    assert_eq!(request, expected);
    stream.write_all(bytes).unwrap();
    stream.flush().unwrap();
}

#[test]
fn a_long_reply_arrives_whole_and_both_ends_close_cleanly() {
    let (address, server) = serve_once(|mut stream| {
        reply(&mut stream, &pattern(500_000));
        stream.conn.send_close_notify();
        stream.flush().unwrap();
        stream.read(&mut [0]).unwrap()
    });
    let finished = fetch(&OURS.certificate, "localhost", address);
    assert!(finished.status.success(), "{}", finished.stderr);
    assert!(finished.stdout == pattern(500_000));
    assert_eq!(server.join().unwrap(), 0);
}

#[test]
fn a_reply_that_is_cut_between_records_or_inside_one_is_an_error() {
    for fragment in [&[][..], &[23, 3, 3, 0, 100, 1, 2, 3]] {
        let (address, server) = serve_once(|mut stream| {
            reply(&mut stream, b"pay 10");
            stream.sock.write_all(fragment).unwrap();
        });
        let finished = fetch(&OURS.certificate, "localhost", address);
        assert_eq!(finished.stdout, b"pay 10");
        assert_eq!(
            finished.failure(1),
            "tls_client: the connection was cut short\n"
        );
        server.join().unwrap();
    }
}

#[test]
fn a_handshake_that_is_cut_is_an_error() {
    let (address, server) = serve_once(|mut stream| {
        stream.sock.shutdown(Shutdown::Write).unwrap();
        stream.sock.read_to_end(&mut Vec::new()).unwrap();
    });
    let message = fetch(&OURS.certificate, "localhost", address).failure(1);
    assert!(message.contains("cut short"), "{message}");
    server.join().unwrap();
}

#[test]
fn a_certificate_from_a_stranger_or_for_another_name_is_refused_with_an_alert() {
    for (roots, name) in [
        (&STRANGER.certificate, "localhost"),
        (&OURS.certificate, "bank.example"),
    ] {
        let (address, server) = serve_once(|mut stream| stream.read(&mut [0]).unwrap_err());
        let message = fetch(roots, name, address).failure(1);
        assert!(message.contains("invalid peer certificate"), "{message}");
        let seen = server.join().unwrap().to_string();
        assert!(seen.contains("received fatal alert"), "{seen}");
    }
}

#[test]
fn a_certificate_that_openssl_makes_by_default_gets_the_cause_and_the_cure() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("crt");
    let certificate = path.to_str().unwrap();
    let not_ca = "-addext basicConstraints=critical,CA:FALSE";
    for (options, roots, words) in [
        ("", certificate, not_ca),
        (not_ca, certificate, "it lists no names"),
        (not_ca, &STRANGER.certificate, "none of the trusted roots"),
    ] {
        let make = format!("openssl req -x509 -key $K -subj /CN=localhost -out crt {options}");
        shell(folder.path(), &make);
        let server =
            Server::start(command(env!("CARGO_BIN_EXE_tls_server")).args([certificate, &OURS.key]));
        let message = fetch(roots, "localhost", server.address).failure(1);
        assert!(message.contains(words), "{message}");
        server.stop();
    }
}

#[test]
fn a_server_without_tls_is_called_that() {
    let (address, server) = serve_once(|mut stream| {
        stream
            .sock
            .write_all(b"HTTP/1.1 400 Bad Request\r\n")
            .unwrap();
        let _ = stream.sock.read_to_end(&mut Vec::new());
    });
    let message = fetch(&OURS.certificate, "localhost", address).failure(1);
    assert!(message.contains("does not speak TLS"), "{message}");
    server.join().unwrap();
}

#[test]
fn bad_arguments_are_refused() {
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = unused.local_addr().unwrap();
    assert!(
        fetch(&OURS.certificate, "a\r\nb", address)
            .failure(2)
            .contains("usage")
    );
    assert!(
        fetch(&OURS.key, "localhost", address)
            .failure(1)
            .contains("no certificate")
    );
}
