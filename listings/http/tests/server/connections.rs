//! How connections end, and what a slow client can hold.

use std::io::{Read, Write};
use std::thread;
use std::time::{Duration, Instant};

use testkit::{at_any_pace, time_limit, valgrind};

use crate::site::{LARGE, Site, get, short_timeout};

#[test]
fn an_error_reaches_a_client_that_is_still_sending() {
    let site = Site::new();
    let post = format!("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: {LARGE}\r\n\r\n");
    for (start, status) in [(&*post, 405), ("GET / HTTP/1.1\r\nX: ", 431), ("\0", 400)] {
        let mut client = site.send(start);
        let megabyte = vec![b'x'; 1 << 20];
        for _ in 0..LARGE >> 20 {
            client.send(&megabyte);
        }
        assert_eq!(client.last_response().status, status);
    }
    site.stop();
}

#[test]
fn trickling_does_not_extend_the_time_for_a_head() {
    at_any_pace(short_timeout(), |timeout| {
        let site = Site::with_timeout(timeout);
        let start = Instant::now();
        let mut client = site.send("GET / HTTP/1.1\r\nX: ");
        let mut writer = client.0.get_ref().try_clone().unwrap();
        // The writes go on until the server has given up waiting for the hang-up too.
        let trickle = thread::spawn(move || {
            while writer.write_all(b"x").is_ok() {
                assert!(start.elapsed() < time_limit(), "still connected");
                thread::sleep(Duration::from_millis(20));
            }
        });
        assert_eq!(client.response().status, 408);
        assert!(start.elapsed() > timeout / 2);
        trickle.join().unwrap();
        site.stop();
    });
}

#[test]
fn an_idle_connection_is_closed_without_a_response() {
    at_any_pace(short_timeout(), |timeout| {
        let site = Site::with_timeout(timeout);
        let (mut silent, mut used) = (site.send(""), site.send(get("/a.txt")));
        assert_eq!(used.response().text(), "a");
        assert_eq!((silent.rest(), used.rest()), (0, 0));
        site.stop();
    });
}

#[test]
#[ignore = "waits for all the time that a client can save; run by `cargo xtask test`"]
fn a_client_that_never_reads_is_dropped() {
    at_any_pace(short_timeout() / 7, |timeout| {
        let mut site = Site::with_timeout(timeout);
        site.large_file();
        let before = site.server.descriptors();
        let mut client = site.send(get("/large"));
        client.head();
        site.server.wait_for_descriptors(before);
        assert!(client.rest() < LARGE);
        site.stop();
    });
}

#[test]
fn requests_without_end_are_not_stored() {
    let mut site = Site::new();
    site.large_file();
    let mut client = site.send(get("/large"));
    client.head();
    let (stream, requests) = (client.0.get_mut(), get("/large").repeat(1000));
    let stalled = Some(Duration::from_millis(200));
    stream.set_write_timeout(stalled).unwrap();
    let mut sent = 0;
    while stream.write_all(requests.as_bytes()).is_ok() {
        sent += requests.len() as u64;
        assert!(sent < LARGE, "the server keeps reading");
    }
    site.server.wait_until_idle();
    assert!(valgrind::enabled() || site.server.memory() < 4 << 20);
    drop(client);
    site.stop();
}

/// The socket stays full for longer than the timeout, though the client never stops.
#[test]
fn a_client_that_keeps_reading_is_served() {
    at_any_pace(short_timeout(), |timeout| {
        let site = Site::with_timeout(timeout);
        let size = 8 << 20;
        site.large_file().set_len(size).unwrap();
        let mut client = site.send(get("/large"));
        client.head();
        let mut chunk = vec![0; 64 << 10];
        for _ in 0..8 {
            thread::sleep(timeout / 4);
            client.0.read_exact(&mut chunk).unwrap();
        }
        let mut rest = vec![0; size as usize - 8 * chunk.len()];
        client.0.read_exact(&mut rest).unwrap();
        drop(client);
        site.stop();
    });
}

/// The kernel takes the whole response at once, long before the client has it.
#[test]
fn a_client_that_is_still_reading_is_not_idle() {
    at_any_pace(short_timeout(), |timeout| {
        let site = Site::with_timeout(timeout);
        site.large_file().set_len(1 << 20).unwrap();
        let mut client = site.send(get("/large"));
        thread::sleep(2 * timeout);
        client.send(get("/a.txt"));
        assert_eq!(client.response().body.len(), 1 << 20);
        assert_eq!(client.response().text(), "a");
        site.stop();
    });
}
