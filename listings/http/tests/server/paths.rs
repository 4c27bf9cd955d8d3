//! Which file a target names, and which targets name none.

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
fn names_are_decoded_once_and_the_query_is_ignored() {
    let site = Site::new();
    for (name, target) in [
        (&b"two words.txt"[..], "/two%20words.txt"),
        (
            "café/日本.txt".as_bytes(),
            "/caf%C3%a9/%E6%97%A5%E6%9C%AC.txt",
        ),
        ("naïve".as_bytes(), "/naïve"),
        (b"latin\xe9", "/latin%E9"),
        (b"c++", "/c++"),
        (b"100%", "/100%"),
        (b"%41", "/%2541"),
        (b"why?#", "/why%3F%23"),
        (b"two..dots", "/two..dots"),
        (b"query", "/query?search=a%20b&up=/../x/"),
        (b"absolute", "http://localhost/absolute?x"),
        (b"index.html", "http://localhost"),
        (b"docs/index.html", "/docs/?x"),
    ] {
        site.write(OsStr::from_bytes(name), target);
        assert_eq!(site.get(target).text(), target);
    }
    site.stop();
}

#[test]
fn the_extension_gives_the_type() {
    let site = Site::new();
    for (name, kind) in [
        ("a.html", "text/html; charset=utf-8"),
        ("a.css", "text/css; charset=utf-8"),
        ("a.js", "text/javascript; charset=utf-8"),
        ("a.svg", "image/svg+xml"),
        ("A.PNG", "image/png"),
        ("none", "application/octet-stream"),
    ] {
        site.write(name, "");
        let response = site.get(&format!("/{name}"));
        assert_eq!(response.field("Content-Type"), Some(kind));
    }
    site.stop();
}

#[test]
fn what_is_not_there_is_404_and_the_connection_goes_on() {
    let site = Site::new();
    site.write("odd/index.html/file", "");
    let mut client = site.send("");
    let long = format!("/{}", "x".repeat(5000));
    for target in ["/missing", "/", "/odd/", "/a.txt/", "/a.txt/b", &long] {
        client.send(get(target));
        assert_eq!(client.response().status, 404, "{target}");
    }
    site.stop();
}

#[test]
fn no_spelling_leads_out_of_the_folder() {
    let site = Site::new();
    site.write("sub/b.txt", "b");
    let absolute = site.parent.path().join("secret.txt");
    let absolute = absolute.to_str().unwrap();
    for target in [
        "/..",
        "/../secret.txt",
        "/sub/../../secret.txt",
        "/%2e%2E/secret.txt",
        "/..%2fsecret.txt",
        "/%252e%252e/secret.txt",
        "/..%5csecret.txt",
        "/../public/a.txt",
        "http://localhost/../secret.txt",
        absolute,
        &format!("/{absolute}"),
        &format!("/%2F{absolute}"),
    ] {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    for target in [
        "../secret.txt",
        "./secret.txt",
        "/a.txt%00.html",
        "/a.txt\0",
    ] {
        assert_eq!(site.get(target).status, 400, "{target}");
    }
    assert_eq!(site.get("/sub/../a.txt").text(), "a");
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
fn a_folder_redirects_to_its_slash_on_this_host() {
    let site = Site::new();
    for (folder, target, location) in [
        ("docs", "/docs", "/docs/"),
        ("docs", "/docs?a=b%20c", "/docs/?a=b%20c"),
        ("docs", "http://other.localhost/docs", "/docs/"),
        ("a b", "/a%20b", "/a%20b/"),
        ("é", "/é", "/%C3%A9/"),
        ("other.invalid", "//other.invalid", "/other.invalid/"),
        ("other.invalid", "///other.invalid/..", "/other.invalid/../"),
        ("other.invalid", "/%2Fother.invalid", "/%2Fother.invalid/"),
        ("\\other.invalid", "/\\other.invalid", "/%5Cother.invalid/"),
        (
            "a\r\nX: <b>",
            "/a%0D%0AX:%20%3Cb%3E",
            "/a%0D%0AX:%20%3Cb%3E/",
        ),
    ] {
        site.write(format!("{folder}/index.html"), "index");
        site.write("index.html", "index");
        let response = site.get(target);
        assert_eq!(response.field("Location"), Some(location));
        assert_eq!(
            (response.status, &response.body[..]),
            (302, &b"302 Found\n"[..])
        );
        assert_eq!(site.get(location).text(), "index");
    }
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

#[test]
fn a_folder_that_is_made_again_is_served() {
    let site = Site::new();
    assert_eq!(site.get("/a.txt").text(), "a");
    fs::remove_dir_all(site.path("")).unwrap();
    assert_eq!(site.get("/a.txt").status, 404);
    site.write("a.txt", "new");
    assert_eq!(site.get("/a.txt").text(), "new");
    site.stop();
}
