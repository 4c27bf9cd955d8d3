//! Hidden names, and requests that were meant for another host.

use testkit::command;

use crate::site::{PROGRAM, Site};

#[test]
fn no_spelling_reaches_a_hidden_name() {
    let site = Site::new();
    for name in [
        ".env",
        ".git/index.html",
        "sub/.env",
        ".well-known/.env",
        ".well-known/a",
        ".well-known2",
    ] {
        site.write(name, "text");
    }
    #[cfg(unix)]
    for (link, destination) in [
        ("env", ".env"),
        ("chain", "env"),
        ("git", ".git"),
        ("sub/index.html", "../git/index.html"),
        ("sub/up", ".."),
        (".link", "a.txt"),
    ] {
        std::os::unix::fs::symlink(destination, site.path(link)).unwrap();
    }
    for target in [
        "/.env",
        "/%2Eenv",
        "//.env",
        "/./.env",
        "/sub%2f.env",
        "/sub/../.env",
        "http://localhost/.env",
        "/.git",
        "/.git/",
        "/.git/../a.txt",
        "/.well-known/.env",
        "/.well-known/../.env",
        "/.well-known2",
        "/env",
        "/chain",
        "/git",
        "/git/index.html",
        "/sub/",
        "/sub/up/env",
        "/sub/up/sub/../env",
        "/.link",
    ] {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    assert_eq!(site.get("/.well-known/a").text(), "text");
    #[cfg(unix)]
    assert_eq!(site.get("/sub/up/./a.txt").text(), "a");
    site.stop();
}

#[test]
fn hidden_names_can_be_asked_for() {
    let site = Site::start(&mut command(PROGRAM), &[("HIDDEN", "1")]);
    site.write(".env", "text");
    assert_eq!(site.get("/.env").text(), "text");
    site.stop();
}

fn status(site: &Site, target: &str, host: &str) -> u16 {
    let request = format!("GET {target} HTTP/1.1\r\nHost: {host}\r\n\r\n");
    site.send(request).response().status
}

#[test]
fn only_loopback_names_are_answered_on_loopback() {
    let site = Site::new();
    for host in [
        "LocalHost:80",
        "localhost.",
        "app.localhost",
        "127.0.0.2:1",
        "[::1]",
        "[::ffff:127.0.0.1]",
    ] {
        assert_eq!(status(&site, "/a.txt", host), 200, "{host}");
    }
    for host in [
        "other.example",
        "other.example:80",
        "localhost.other.example",
        "127.0.0.1.other.example",
        "notlocalhost",
        "0.0.0.0",
        "[::]",
        ".",
    ] {
        assert_eq!(status(&site, "/a.txt", host), 421, "{host}");
        assert_eq!(status(&site, "/missing", host), 421, "{host}");
        assert_eq!(
            status(&site, &format!("http://{host}/a.txt"), "localhost"),
            421,
            "{host}"
        );
    }
    assert_eq!(
        status(&site, "http://localhost/a.txt", "other.example"),
        200
    );
    let mut old = site.send("GET /a.txt HTTP/1.0\r\nHost: other.example\r\n\r\n");
    assert_eq!(old.last_response().status, 421);
    drop(old);
    site.stop();
}

#[test]
fn further_names_can_be_allowed() {
    let site = Site::start(&mut command(PROGRAM), &[("HOSTS", "a.example, B.example")]);
    for (host, expected) in [
        ("a.example:80", 200),
        ("b.example", 200),
        ("localhost", 200),
        ("c.example", 421),
    ] {
        assert_eq!(status(&site, "/a.txt", host), expected, "{host}");
    }
    site.stop();
}

/// A file that has only just been written always goes to the pool, and an older one need not.
#[test]
fn an_old_and_cached_file_is_no_easier_to_reach() {
    let site = Site::new();
    for name in ["old", ".env", ".git/config", "../outside"] {
        site.write(name, "text");
        let file = std::fs::File::options().write(true).open(site.path(name));
        file.unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    #[cfg(unix)]
    for (link, destination) in [("in", ".env"), ("out", "../outside")] {
        std::os::unix::fs::symlink(destination, site.path(link)).unwrap();
        std::fs::read(site.path(link)).unwrap();
    }
    assert_eq!(site.get("/old").text(), "text");
    for target in [
        "/.env",
        "/.git/config",
        "/../outside",
        "/in",
        "/out",
        "/old/",
    ] {
        assert_eq!(site.get(target).status, 404, "{target}");
    }
    site.stop();
}
