//! The preconditions of RFC 9110, section 13, and its ranges.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use crate::site::{Site, get, noise};

#[test]
fn conditions_are_tested_in_the_order_of_the_standard() {
    let site = Site::new();
    let file = File::options().write(true).open(site.path("a.txt"));
    let modified = UNIX_EPOCH + Duration::from_millis(1_000_000_000_500);
    file.unwrap().set_modified(modified).unwrap();
    let mut client = site.send("");
    for (fields, status) in [
        ("If-Match: \"x\"", 412),
        ("If-Match: \"*\"", 412),
        ("if-match: * ", 200),
        ("If-None-Match: *", 304),
        ("If-None-Match: \"x\", W/\"y\"", 200),
        ("If-Unmodified-Since: BEFORE", 412),
        ("If-Unmodified-Since: THEN", 200),
        ("If-Unmodified-Since: Sun Nov  6 08:49:37 1994", 412),
        ("If-Unmodified-Since: yesterday", 200),
        ("If-Modified-Since: BEFORE", 200),
        ("If-Modified-Since: THEN", 304),
        ("If-Modified-Since: THEN\r\nIf-Modified-Since: THEN", 200),
        ("If-None-Match: *\r\nIf-Match: \"x\"", 412),
        ("If-None-Match: *\r\nIf-Unmodified-Since: BEFORE", 412),
        ("If-Match: *\r\nIf-Unmodified-Since: BEFORE", 200),
        ("If-Match: *\r\nIf-Modified-Since: THEN", 304),
        ("If-None-Match: \"x\"\r\nIf-Modified-Since: THEN", 200),
        ("If-None-Match: *\r\nIf-Modified-Since: BEFORE", 304),
        ("If-Range: \"x\"\r\nRange: bytes=0-0", 200),
    ] {
        let fields = fields
            .replace("BEFORE", "Sun, 09 Sep 2001 01:46:39 GMT")
            .replace("THEN", "Sun, 09 Sep 2001 01:46:40 GMT");
        for method in ["GET", "HEAD"] {
            client.send(format!(
                "{method} /a.txt HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n\r\n"
            ));
            let has_body = method == "GET" && status != 304;
            let response = if has_body {
                client.response()
            } else {
                client.head()
            };
            assert_eq!(response.status, status, "{method} {fields}");
        }
    }
    site.stop();
}

#[test]
fn conditions_do_not_change_a_redirect_or_an_error() {
    let site = Site::new();
    site.write("docs/index.html", "");
    site.write(".env", "");
    for (target, status) in [("/docs", 302), ("/missing", 404), ("/.env", 404)] {
        for field in ["If-Match: \"x\"", "If-None-Match: *"] {
            let request = get_with(target, field);
            assert_eq!(site.send(request).response().status, status);
        }
    }
    site.stop();
}

fn get_with(target: &str, fields: &str) -> String {
    get(target).replace("\r\n\r\n", &format!("\r\n{fields}\r\n\r\n"))
}

#[test]
fn one_range_is_served_and_any_other_kind_is_ignored() {
    let content = noise(300_000);
    for site in [Site::new(), Site::with_sendfile()] {
        site.write("film", &content);
        site.write("empty", "");
        let mut client = site.send("");
        for (range, first, last) in [
            ("0-1", 0, 1),
            ("0-", 0, 299_999),
            ("7-200000", 7, 200_000),
            ("299999-99999999999999999999", 299_999, 299_999),
            ("-10", 299_990, 299_999),
            ("-400000", 0, 299_999),
        ] {
            client.send(get_with("/film", &format!("Range: bytes={range}")));
            let (response, expected) = (client.response(), format!("bytes {first}-{last}/300000"));
            assert_eq!(
                (response.status, response.field("Content-Range")),
                (206, Some(&*expected))
            );
            assert!(response.body == content[first..=last], "{range}");
        }
        for (target, range, status, field) in [
            ("/film", "300000-", 416, Some("bytes */300000")),
            ("/film", "-0", 416, Some("bytes */300000")),
            ("/empty", "0-", 416, Some("bytes */0")),
            ("/empty", "-1", 200, None),
            ("/film", "0-1,5-6", 200, None),
            ("/film", "9-2", 200, None),
            ("/film", "x", 200, None),
        ] {
            client.send(get_with(target, &format!("Range: bytes={range}")));
            let response = client.response();
            assert_eq!(
                (response.status, response.field("Content-Range")),
                (status, field),
                "{range}"
            );
        }
        client.send(get_with("/film", "Range: bytes=0-1").replace("GET", "HEAD"));
        let head = client.head();
        assert_eq!(
            (head.status, head.field("Accept-Ranges")),
            (200, Some("bytes"))
        );
        drop(client);
        site.stop();
    }
}

#[test]
fn a_tag_names_one_version() {
    let site = Site::new();
    let tag = site.get("/a.txt").field("ETag").unwrap().to_owned();
    let statuses = || {
        [
            format!("If-Range: {tag}\r\nRange: bytes=0-0"),
            format!("If-Range: W/{tag}\r\nRange: bytes=0-0"),
            format!("If-None-Match: \"x\", W/{tag}"),
            format!("If-Match: {tag}"),
        ]
        .map(|fields| site.send(get_with("/a.txt", &fields)).head().status)
    };
    assert_eq!(statuses(), [206, 200, 304, 200]);
    site.write("a.txt", "b");
    assert_eq!(statuses(), [200, 200, 200, 412]);
    site.stop();
}
