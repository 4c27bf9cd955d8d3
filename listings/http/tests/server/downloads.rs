//! Large responses, and what can happen in the middle of one.

use std::fs::File;
use std::io::{self, Read, Write};
use std::time::{Duration, Instant};

use testkit::valgrind;

use crate::site::{LARGE, Site, get, noise};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
fn stalled_downloads_hold_little_memory_and_no_thread() {
    stall_downloads(Site::new());
    stall_downloads(Site::with_sendfile());
}

fn stall_downloads(mut site: Site) {
    site.large_file();
    let before = site.server.descriptors();
    let mut clients: Vec<_> = (0..8).map(|_| site.send(get("/large"))).collect();
    for client in &mut clients {
        client.head();
    }
    site.server.wait_until_idle();
    assert_eq!(site.get("/a.txt").text(), "a");
    let copied = io::copy(&mut (&mut clients[0].0).take(LARGE), &mut io::sink());
    assert_eq!(copied.unwrap(), LARGE);
    let memory = site.server.memory();
    assert!(valgrind::enabled() || memory < 4 << 20, "{memory}");

    // The other seven leave with input unread, which is a reset.
    drop(clients);
    site.server.wait_for_descriptors(before);
    site.stop();
}

#[test]
fn pipelined_files_arrive_whole_at_the_edges_of_a_chunk_and_a_burst() {
    pipeline_files(Site::new());
    pipeline_files(Site::with_sendfile());
}

fn pipeline_files(site: Site) {
    let sizes = [
        65_536,
        65_537,
        1 << 20,
        (1 << 20) + 1,
        (1 << 20) + 1026,
        3_000_000,
    ];
    for size in sizes {
        site.write(size.to_string(), noise(size));
    }
    let mut client = site.send(sizes.map(|size| get(&format!("/{size}"))).concat());
    for size in sizes {
        assert!(client.response().body == noise(size), "{size}");
    }
    drop(client);
    site.stop();
}

/// The socket's buffer could hold all of this file, as pages that the cut would fill with zeros.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
fn a_megabyte_that_is_cut_under_a_stalled_client_does_not_arrive_as_if_whole() {
    let mut site = Site::with_sendfile();
    let file = site.large_file();
    file.set_len(1 << 20).unwrap();
    let mut client = site.send("GET /large HTTP/1.0\r\n\r\n");
    client.head();
    site.server.wait_until_idle();
    file.set_len(900_000).unwrap();
    assert!(client.rest() <= 900_000);

    stop_with_message(site, "it changed");
}

#[cfg(unix)]
fn stop_with_message(site: Site, part: &str) {
    site.server.process.signal(libc::SIGTERM);
    let message = site.server.process.wait().failure(0);
    assert!(message.contains(part), "{message}");
}

/// The server can only be killed, perhaps before it has printed.
#[cfg(windows)]
fn stop_with_message(site: Site, _: &str) {
    site.stop();
}

#[test]
fn a_file_that_shrinks_ends_the_connection() {
    let site = Site::new();
    let file = site.large_file();
    let mut client = site.send(get("/large") + &get("/a.txt"));
    client.head();
    file.set_len(0).unwrap();
    let mut body = Vec::new();
    client.0.read_to_end(&mut body).unwrap();
    assert!((body.len() as u64) < LARGE && body == vec![0; body.len()]);
    assert_eq!(site.get("/a.txt").text(), "a");

    stop_with_message(site, "\"./large\": it changed");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "Linux only: it reads /proc")]
fn an_edit_in_place_never_reaches_a_download_that_looks_whole() {
    let mut site = Site::new();
    for size in [1000, 65_536, 65_537, 100_000, 1 << 20, LARGE as usize] {
        site.write("file", vec![b'a'; size]);
        let mut client = site.send("GET /file HTTP/1.0\r\n\r\n");
        assert_eq!(client.head().status, 200);
        site.server.wait_until_idle();
        let file = File::options().write(true).open(site.path("file"));
        file.unwrap().write_all(&vec![b'b'; size]).unwrap();
        let mut body = Vec::new();
        client.0.read_to_end(&mut body).unwrap();
        assert!(!body.contains(&b'b'), "{size}");
    }
    stop_with_message(site, "it changed");
}

#[test]
fn a_download_fails_whatever_an_edit_does_to_the_length_or_the_time() {
    let edits: &[fn(&File)] = &[
        |mut file| file.write_all(b"new").unwrap(),
        |mut file| {
            file.write_all(b"new").unwrap();
            file.set_len(LARGE + 1).unwrap();
        },
        #[cfg(unix)]
        |mut file| {
            let modified = file.metadata().unwrap().modified().unwrap();
            file.write_all(b"new").unwrap();
            file.set_modified(modified).unwrap();
        },
    ];
    let site = Site::new();
    for edit in edits {
        let file = site.large_file();
        let mut client = site.send("GET /large HTTP/1.0\r\n\r\n");
        assert_eq!(client.head().status, 200);
        edit(&file);
        assert!(client.rest() < LARGE);
    }
    stop_with_message(site, "it changed");
}

#[test]
#[cfg(unix)]
fn a_file_that_is_replaced_by_a_rename_arrives_whole() {
    let site = Site::new();
    site.large_file();
    let mut client = site.send("GET /large HTTP/1.0\r\n\r\n");
    client.head();
    std::fs::rename(site.path("a.txt"), site.path("large")).unwrap();
    assert_eq!(client.rest(), LARGE);
    drop(client);
    site.stop();
}

#[test]
#[cfg(target_os = "linux")] // It reads /proc.
fn a_signal_ends_idle_connections_and_lets_a_download_finish() {
    let mut site = Site::new();
    // Enough to stall the server, with little left to send in the two seconds.
    let limits = std::fs::read_to_string("/proc/sys/net/ipv4/tcp_wmem").unwrap();
    let send_buffer: u64 = limits.split_whitespace().last().unwrap().parse().unwrap();
    let size = send_buffer + (1 << 20);
    site.large_file().set_len(size).unwrap();
    let before = site.server.descriptors();
    let mut idle = site.send(get("/a.txt"));
    idle.response();
    let mut download = site.send(get("/large"));
    download.head();
    // The executor takes one read. The second stays unread, so a plain close would be a reset.
    for _ in 0..2 {
        site.server.wait_until_idle();
        download.send(get("/a.txt"));
    }

    site.server.process.signal(libc::SIGTERM);
    assert_eq!(idle.rest(), 0);
    // The listener has gone. The download has a socket and a file.
    assert_eq!(site.server.descriptors(), before - 1 + 2);
    // Under valgrind the server may be too slow for its own deadline.
    let received = io::copy(&mut download.0, &mut io::sink());
    assert!(valgrind::enabled() || received.unwrap() == size);
    drop(download);
    site.server.process.wait().success();
}

#[test]
#[cfg_attr(not(unix), ignore = "Unix only: it sends a signal")]
fn a_stalled_download_gets_two_seconds_after_a_signal() {
    let site = Site::new();
    site.large_file();
    let mut client = site.send(get("/large"));
    client.head();
    let start = Instant::now();
    site.stop();
    assert!(start.elapsed() > Duration::from_millis(1500));
    assert!(client.rest() < LARGE);
}
