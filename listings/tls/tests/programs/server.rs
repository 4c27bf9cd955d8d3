//! `tls_server`, against curl and against clients that misbehave.

use std::fs;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::common::{OURS, STRANGER, client, shell};
use rustls::StreamOwned;
use testkit::server::Server;
use testkit::{Finished, Run, at_any_pace, command, time_limit};

const SERVER: &str = env!("CARGO_BIN_EXE_tls_server");
const GREETING: &str = "hello over TLS\n";

testkit::server_tests!(SERVER, &OURS.certificate, &OURS.key);

fn start() -> Server {
    Server::start(command(SERVER).args([&OURS.certificate, &OURS.key]))
}

fn curl(server: &Server, trusted: &str, options: &[&str]) -> Finished {
    let output = Command::new("curl")
        .args([
            "-q",
            "-4sS",
            "--noproxy",
            "*",
            "--max-time",
            "180",
            "--cacert",
            trusted,
        ])
        .args(options)
        .arg(format!("https://localhost:{}/", server.address.port()))
        .output()
        .expect("this test needs curl");
    Finished {
        status: output.status,
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

#[test]
fn curl_is_greeted_in_both_versions_of_tls() {
    let server = start();
    for version in [&["--tlsv1.3"][..], &["--tls-max", "1.2"]] {
        assert_eq!(
            curl(&server, &OURS.certificate, version).success(),
            GREETING
        );
    }
    server.stop();
}

#[test]
fn a_client_that_refuses_the_certificate_harms_no_other() {
    let server = start();
    assert!(
        curl(&server, &STRANGER.certificate, &[])
            .failure(60)
            .contains("certificate")
    );
    assert_eq!(curl(&server, &OURS.certificate, &[]).success(), GREETING);
    server.stop();
}

/// Without close_notify, rustls would make `read_to_string` fail.
#[test]
fn a_request_in_pieces_and_with_a_body_gets_a_clean_close() {
    let server = start();
    let mut stream = StreamOwned::new(client(), server.connect());
    for piece in [&b"POST / HTTP/1.0\r\n\r"[..], b"\n", &[b'x'; 300_000]] {
        stream.write_all(piece).unwrap();
    }
    let mut reply = String::new();
    stream.read_to_string(&mut reply).unwrap();
    assert!(reply.ends_with(GREETING), "{reply}");
    drop(stream);
    server.stop();
}

#[test]
fn a_truncated_or_oversized_request_gets_no_reply() {
    let server = start();
    for request in [&b"GET / HTTP/1.0\r\n"[..], &[b'x'; 8192]] {
        let mut stream = StreamOwned::new(client(), server.connect());
        stream.write_all(request).unwrap();
        stream.sock.shutdown(Shutdown::Write).unwrap();
        let mut reply = Vec::new();
        let ended_cleanly = stream.read_to_end(&mut reply).is_ok();
        assert_eq!((reply.len(), ended_cleanly), (0, request.len() == 8192));
    }
    server.stop();
}

#[test]
fn plain_http_gets_an_alert() {
    let server = start();
    let mut socket = server.connect();
    socket.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
    let mut reply = Vec::new();
    socket.read_to_end(&mut reply).unwrap();
    assert_eq!(reply.first(), Some(&u8::from(rustls::ContentType::Alert)));
    server.stop();
}

#[test]
fn clients_that_stall_before_or_after_the_handshake_hold_up_nobody_and_are_dropped() {
    at_any_pace(Duration::from_secs(2), |limit| {
        let mut server = command(SERVER);
        server.env("TIMEOUT_MS", limit.as_millis().to_string());
        let server = Server::start(server.args([&OURS.certificate, &OURS.key]));
        let began = Instant::now();
        let (mut before, mut after) = (server.connect(), server.connect());
        // The start of a record that never ends.
        before.write_all(&[22, 3, 1, 2, 0]).unwrap();
        client().complete_io(&mut after).unwrap();
        assert_eq!(curl(&server, &OURS.certificate, &[]).success(), GREETING);
        assert!(began.elapsed() < limit);
        for mut socket in [before, after] {
            socket.set_read_timeout(Some(limit + time_limit())).unwrap();
            socket.read_to_end(&mut Vec::new()).unwrap();
            assert!(began.elapsed() >= limit);
        }
        server.stop();
    });
    let mut zero = command(SERVER);
    zero.env("TIMEOUT_MS", "0").args(["a.crt", "a.key"]);
    assert!(zero.run().failure(2).contains("TIMEOUT_MS"));
}

#[test]
fn a_bad_file_is_named_with_its_fault() {
    let (certificate, key) = (OURS.certificate.as_str(), OURS.key.as_str());
    for (files, fault) in [
        (["absent.crt", key], "absent.crt: "),
        ([certificate, "/dev/zero"], "too large"),
        ([key, key], "localhost.key: no certificate"),
        ([certificate, certificate], "localhost.crt: no private key"),
        ([certificate, &STRANGER.key], "not the key of the first"),
    ] {
        let message = command(SERVER).args(files).run().failure(1);
        assert!(message.contains(fault), "{message}");
    }
}

#[test]
fn a_key_or_certificate_that_cannot_be_used_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    for (change, start) in [
        (
            "openssl pkey -aes128 -passout pass:abcd <$K >key",
            "key: the key is encrypted",
        ),
        (
            "openssl ec -aes128 -passout pass:abcd <$K >key",
            "key: the key is encrypted",
        ),
        ("head -c 100 $K >key", "key: cut short"),
        ("head -c 20 $K >key", "key: cut short"),
        ("sed '2s/./!/' $K >key", "key: damaged"),
        ("sed 3d $K >key", "key: the key is damaged"),
        (
            "openssl genrsa 1024 >key",
            "key: the key is damaged, or is not one",
        ),
        (
            "openssl genpkey -algorithm ed448 >key",
            "key: the key is damaged, or is not one",
        ),
        ("head -c 100 $C >crt", "crt: cut short"),
        ("sed 3d $C >crt", "crt: invalid certificate: it is damaged"),
    ] {
        shell(folder.path(), &format!("cp $K key; cp $C crt; {change}"));
        let mut server = command(SERVER);
        let message = server
            .args(["crt", "key"])
            .current_dir(&folder)
            .run()
            .failure(1);
        assert!(
            message.starts_with(&format!("tls_server: {start}")),
            "{change}: {message}"
        );
    }
}

#[test]
fn lines_that_end_in_a_bare_line_feed_get_an_answer() {
    let server = start();
    for request in [
        "GET / HTTP/1.0\n\n",
        "GET / HTTP/1.1\r\nHost: a\n\r\n",
        "\nGET / HTTP/1.0\r\n\n",
    ] {
        let mut stream = StreamOwned::new(client(), server.connect());
        stream.write_all(request.as_bytes()).unwrap();
        let reply = std::io::read_to_string(stream).unwrap();
        assert!(reply.ends_with(GREETING), "{request:?}: {reply}");
    }
    server.stop();
}

#[test]
fn files_that_were_saved_on_windows_work() {
    let folder = tempfile::tempdir().unwrap();
    for (file, from) in [("crt", &OURS.certificate), ("key", &OURS.key)] {
        let text = fs::read_to_string(from).unwrap().replace('\n', " \r\n");
        fs::write(folder.path().join(file), format!("\u{feff}{text}")).unwrap();
    }
    let server = Server::start(command(SERVER).args(["crt", "key"]).current_dir(&folder));
    assert_eq!(curl(&server, &OURS.certificate, &[]).success(), GREETING);
    server.stop();
}
