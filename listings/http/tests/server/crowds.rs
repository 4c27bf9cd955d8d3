//! Who gives way when the server is full.

use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use testkit::time_limit;

use crate::site::{LARGE, Site, get};

/// More than [`Site::small`] has places for.
const TOO_MANY: usize = 16;

#[test]
fn the_longest_idle_of_500_connections_gives_way() {
    let site = Site::new();
    site.large_file();
    let mut download = site.send(get("/large"));
    download.head();
    let open = |_| {
        let mut client = site.send(get("/a.txt"));
        client.response();
        client
    };
    let mut crowd: Vec<_> = (1..500).map(open).collect();
    assert_eq!(site.get("/a.txt").text(), "a");
    assert_eq!(crowd[0].rest(), 0);

    crowd[498].send(get("/a.txt"));
    assert_eq!(crowd[498].response().text(), "a");
    let copied = io::copy(&mut download.0.take(LARGE), &mut io::sink());
    assert_eq!(copied.unwrap(), LARGE);
    site.stop();
}

#[test]
#[cfg_attr(not(unix), ignore = "Unix only: it limits descriptors")]
fn clients_that_owe_input_give_way() {
    thread::scope(|scope| {
        for start in ["", "GET / HT", "GET /a.txt HTTP/1.0\r\n\r\n"] {
            scope.spawn(move || {
                let site = Site::small(&[]);
                let crowd: Vec<_> = (0..TOO_MANY).map(|_| site.send(start)).collect();
                assert_eq!(site.get("/a.txt").text(), "a");
                drop(crowd);
                site.stop();
            });
        }
    });
}

/// Left alone, each would be dropped only after 21 timeouts, which is past the time limit.
#[test]
#[cfg(unix)]
#[ignore = "waits for a long timeout; run by `cargo xtask test`"]
fn stalled_downloads_give_way() {
    let timeout = (time_limit() / 15).as_millis().to_string();
    let site = Site::small(&[("TIMEOUT_MS", &timeout)]);
    site.large_file();
    let crowd: Vec<_> = (0..TOO_MANY).map(|_| site.send(get("/large"))).collect();
    assert_eq!(site.get("/a.txt").text(), "a");
    drop(crowd);
    site.stop();
}

#[test]
#[cfg_attr(not(unix), ignore = "Unix only: it limits descriptors")]
fn clients_that_keep_asking_take_turns() {
    let site = Site::small(&[]);
    let (served, deadline) = (AtomicUsize::new(0), Instant::now() + time_limit());
    thread::scope(|scope| {
        for _ in 0..TOO_MANY {
            let (mut client, served) = (site.send(get("/a.txt")), &served);
            scope.spawn(move || {
                let mut response = client.response();
                served.fetch_add(1, Ordering::Relaxed);
                while response.field("Connection").is_none()
                    && served.load(Ordering::Relaxed) < TOO_MANY
                {
                    assert!(Instant::now() < deadline, "a client is still waiting");
                    thread::sleep(Duration::from_millis(10));
                    client.send(get("/a.txt"));
                    response = client.response();
                }
            });
        }
    });
    site.stop();
}

/// More clients than descriptors: none is dropped, and none gets a 500.
#[test]
#[cfg_attr(not(unix), ignore = "Unix only: it limits descriptors")]
fn a_burst_beyond_the_descriptor_limit_is_served() {
    let site = Site::small(&[]);
    site.large_file().set_len(200_000).unwrap();
    let crowd: Vec<_> = (0..100).map(|_| site.send(get("/large"))).collect();
    for mut client in crowd {
        assert_eq!(client.response().text().len(), 200_000);
    }
    site.stop();
}
