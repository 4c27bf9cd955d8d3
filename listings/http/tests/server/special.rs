//! What only a Unix folder holds: links that anyone may make, FIFOs, devices, and names that are not text.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::os::unix::net::UnixListener;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use testkit::server::Server;
use testkit::{Run, command, valgrind};

use crate::site::{Client, PROGRAM, Site, get};

#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: macOS refuses such a name"
)]
fn a_name_need_not_be_utf_8() {
    let site = Site::new();
    site.write(OsStr::from_bytes(b"latin\xe9"), "text");
    assert_eq!(site.get("/latin%E9").text(), "text");
    site.stop();
}

#[test]
fn links_are_followed_only_while_they_stay_inside() {
    let site = Site::new();
    site.write("sub/b.txt", "b");
    for (link, destination) in [
        ("sub/up", "../a.txt".into()),
        ("folder", "sub".into()),
        ("out", "../secret.txt".into()),
        ("chain", "out".into()),
        ("parent", "..".into()),
        ("sub/index.html", "../../secret.txt".into()),
        ("loop", "loop".into()),
        ("absolute-out", site.parent.path().join("secret.txt")),
        ("absolute-in", site.path("a.txt")),
    ] {
        symlink(destination, site.path(link)).unwrap();
    }
    assert_eq!(site.get("/sub/up").text(), "a");
    assert_eq!(site.get("/folder/b.txt").text(), "b");
    for target in [
        "/out",
        "/chain",
        "/parent",
        "/parent/secret.txt",
        "/sub/",
        "/loop",
        "/absolute-out",
        "/absolute-in",
    ] {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    site.stop();
}

fn make_fifo(site: &Site, name: &str) {
    Command::new("mkfifo").arg(site.path(name)).run().success();
}

/// A server that checked a name and then trusted it would leak or hang here.
#[test]
#[cfg_attr(
    not(target_os = "linux"),
    ignore = "Linux only: macOS follows a link when it makes a hard link to it"
)]
fn a_name_that_keeps_changing_gives_the_file_or_nothing() {
    let site = Site::new();
    make_fifo(&site, "fifo");
    symlink("../secret.txt", site.path("out")).unwrap();
    let done = AtomicBool::new(false);
    let responses = thread::scope(|scope| {
        let (folder, done) = (site.path(""), &done);
        scope.spawn(move || {
            for name in ["a.txt", "out", "a.txt", "fifo"].iter().cycle() {
                fs::hard_link(folder.join(name), folder.join("next")).unwrap();
                fs::rename(folder.join("next"), folder.join("changing")).unwrap();
                if done.load(Ordering::Relaxed) {
                    break;
                }
            }
        });
        let mut client = site.send("");
        let asking = scope.spawn(move || {
            let ask = |_| {
                client.send(get("/changing"));
                client.response()
            };
            let count = if valgrind::enabled() { 50 } else { 500 };
            (0..count).map(ask).collect::<Vec<_>>()
        });
        let responses = asking.join();
        done.store(true, Ordering::Relaxed);
        responses.unwrap()
    });
    // Without `openat2`, a link that stops being one as it is read gives `EINVAL`, and so 400.
    for response in responses {
        assert!(matches!(response.status, 400 | 404) || response.text() == "a");
    }
    site.stop();
}

#[test]
fn a_fifo_or_a_socket_is_404_and_holds_no_thread() {
    let site = Site::new();
    make_fifo(&site, "fifo");
    make_fifo(&site, "index.html");
    let _socket = UnixListener::bind(site.path("socket")).unwrap();
    for target in ["/fifo", "/", "/socket"].repeat(3) {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    site.stop();
}

/// Only root can make a device, so the others test a link to one.
#[test]
fn a_device_is_404() {
    let site = Site::new();
    let zero = site.path("zero");
    let made = Command::new("mknod")
        .arg(&zero)
        .args(["c", "1", "5"])
        .output();
    if !made.unwrap().status.success() {
        symlink("/dev/zero", &zero).unwrap();
    }
    assert_eq!(site.get("/zero").status, 404);
    site.stop();
}

#[test]
fn the_folder_itself_may_be_a_link() {
    let site = Site::new();
    let link = site.parent.path().join("link");
    symlink(site.path(""), &link).unwrap();
    let server = Server::start(command(PROGRAM).arg(link));
    let mut client = Client(std::io::BufReader::new(server.connect()));
    client.send(get("/a.txt"));
    assert_eq!(client.response().text(), "a");
    server.stop();
    site.stop();
}
