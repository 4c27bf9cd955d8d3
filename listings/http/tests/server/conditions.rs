//! The preconditions of RFC 9110, section 13.

use std::fs::File;
use std::time::{Duration, UNIX_EPOCH};

use crate::site::{Site, get};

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
            let request = get(target).replace("\r\n\r\n", &format!("\r\n{field}\r\n\r\n"));
            assert_eq!(site.send(request).response().status, status);
        }
    }
    site.stop();
}
