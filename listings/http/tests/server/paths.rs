//! Which file a target names, and which targets name none.

use std::fs;

use crate::site::{Site, get};

#[test]
fn names_are_decoded_once_and_the_query_is_ignored() {
    let site = Site::new();
    for (name, target) in [
        ("two words.txt", "/two%20words.txt"),
        ("café/日本.txt", "/caf%C3%a9/%E6%97%A5%E6%9C%AC.txt"),
        ("naïve", "/naïve"),
        ("c++", "/c++"),
        ("100%", "/100%"),
        ("%41", "/%2541"),
        #[cfg(unix)]
        ("why?#", "/why%3F%23"),
        ("two..dots", "/two..dots"),
        ("query", "/query?search=a%20b&up=/../x/"),
        ("absolute", "http://localhost/absolute?x"),
        ("index.html", "http://localhost"),
        ("docs/index.html", "/docs/?x"),
    ] {
        site.write(name, target);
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
    let absolute = &format!("/{}", absolute.trim_start_matches('/').replace('\\', "/"));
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
        "/missing/a%00",
        "/.hidden%00",
        "/a.txt\0",
    ] {
        assert_eq!(site.get(target).status, 400, "{target}");
    }
    #[cfg(unix)]
    assert_eq!(site.get("/sub/../a.txt").text(), "a");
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
        #[cfg(unix)]
        ("other.invalid", "///other.invalid/..", "/other.invalid/../"),
        ("other.invalid", "/%2Fother.invalid", "/%2Fother.invalid/"),
        #[cfg(unix)]
        ("\\other.invalid", "/\\other.invalid", "/%5Cother.invalid/"),
        #[cfg(unix)]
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
fn a_folder_that_is_made_again_is_served() {
    let site = Site::new();
    assert_eq!(site.get("/a.txt").text(), "a");
    fs::remove_dir_all(site.path("")).unwrap();
    assert_eq!(site.get("/a.txt").status, 404);
    site.write("a.txt", "new");
    assert_eq!(site.get("/a.txt").text(), "new");
    site.stop();
}
