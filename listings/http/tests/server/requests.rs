//! Where a request ends, and which requests are refused.

use std::net::Shutdown;

use crate::site::{Site, get, noise};

#[test]
fn head_has_the_fields_of_get_and_no_body() {
    let site = Site::new();
    site.write("docs/index.html", noise(200_000));
    let mut client = site.send("");
    for target in ["/a.txt", "/docs/", "/docs", "/missing"] {
        client.send(get(target).replace("GET", "HEAD") + &get(target));
        let (head, whole) = (client.head(), client.response());
        assert_eq!(head.status, whole.status);
        for name in ["Content-Length", "Content-Type", "Location"] {
            assert_eq!(head.field(name), whole.field(name));
        }
        httpdate::parse_http_date(head.field("Date").unwrap()).unwrap();
    }
    client.send("HEAD / HTTP/1.1\r\n\r\n");
    assert_eq!((client.head().status, client.rest()), (400, 0));
    drop(client);
    site.stop();
}

#[test]
fn http_1_0_and_connection_close_get_one_response() {
    let site = Site::new();
    for request in [
        "GET /a.txt HTTP/1.0\r\n\r\n",
        "GET /a.txt HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nhOST: localhost\r\nconnection: TE, Close \r\n\r\n",
    ] {
        assert_eq!(site.send(request.repeat(2)).last_response().text(), "a");
    }
    site.stop();
}

#[test]
fn harmless_variations_keep_the_connection() {
    let site = Site::new();
    let mut client = site.send("");
    for request in [
        "GET /a.txt HTTP/1.1\nHost: localhost\n\n",
        "GET /a.txt HTTP/1.1\r\nHost:\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: [::1]:8000\r\n\r\n",
        "GET HTTP://localhost/a.txt HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /a.txt HTTP/1.2\r\nHost: localhost\r\n\r\n",
        "\r\nGET /a.txt HTTP/1.9\nHost: localhost\n\n",
        "\r\nGET /a.txt HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\r\nContent-Length: 0 \r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\r\nRange: lines=5-\r\n\r\n",
    ] {
        client.send(request);
        let response = client.response();
        assert_eq!((response.text(), response.field("Connection")), ("a", None));
    }
    site.stop();
}

#[test]
fn a_malformed_request_is_400() {
    let site = Site::new();
    for request in [
        "GET /a.txt HTTP/1.1\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\r\nHost: y\r\n\r\n",
        "POST /a.txt HTTP/1.1\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: x y\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: x/y\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: x@x\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: x:y\r\n\r\n",
        "GET https://localhost/a.txt HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost : x\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\r\n folded\r\n\r\n",
        "GET /a.txt HTTP/1.1\r\nHost: localhost\rX: y\r\n\r\n",
        "GET /a b HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET * HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "GET /a.txt\r\n",
        "GET /a.txt HTTP/1.2\r\n\r\n",
        "GET /a.txt HTTP/1.23\r\nHost: localhost\r\n\r\n",
        "GET /a.txt HTTP/2.0\r\nHost: localhost\r\n\r\n",
        "GET http://x@localhost/a.txt HTTP/1.1\r\nHost: localhost\r\n\r\n",
        "\x16\x03\x01",
    ] {
        assert_eq!(
            site.send(request).last_response().status,
            400,
            "{request:?}"
        );
    }
    site.stop();
}

#[test]
fn a_body_is_never_taken_for_a_request() {
    let site = Site::new();
    let body = get("/a.txt");
    let length = format!("Content-Length: {}", body.len());
    for field in [
        &length,
        &format!("Content-Length: 0\r\n{length}"),
        "Content-Length: -1",
        "Content-Length:",
        "Transfer-Encoding: chunked",
        "Content-Length: 0\r\nTransfer-Encoding: chunked",
    ] {
        for (method, status) in [("GET", 400), ("POST", 405)] {
            let request =
                format!("{method} /a.txt HTTP/1.1\r\nHost: localhost\r\n{field}\r\n\r\n{body}");
            assert_eq!(site.send(request).last_response().status, status, "{field}");
        }
    }
    site.stop();
}

#[test]
fn other_methods_are_405() {
    let site = Site::new();
    for line in ["PUT /a.txt", "DELETE /a.txt", "OPTIONS *", "get /a.txt"] {
        let request = format!("{line} HTTP/1.1\r\nHost: localhost\r\n\r\n");
        let response = site.send(request).last_response();
        assert_eq!(
            (response.status, response.field("Allow")),
            (405, Some("GET, HEAD"))
        );
    }
    site.stop();
}

#[test]
fn the_limits_on_a_head_are_exact() {
    let site = Site::new();
    let start = "GET /a.txt HTTP/1.1\r\nHost: localhost\r\n";
    let sized = |size: usize| format!("{start}X: {}\r\n\r\n", "x".repeat(size - start.len() - 7));
    let counted = |count: usize| format!("{start}{}\r\n", "X: x\r\n".repeat(count - 1));
    let mut client = site.send(sized(16384).repeat(2) + &counted(100));
    for _ in 0..3 {
        assert_eq!(client.response().text(), "a");
    }
    for (request, status) in [
        (sized(16385), 431),
        (sized(20000)[..16384].to_owned(), 431),
        (counted(101), 431),
        (get(&"/".repeat(16384)), 414),
    ] {
        assert_eq!(site.send(request).last_response().status, status);
    }
    site.stop();
}

#[test]
fn a_head_may_be_split_at_every_byte() {
    let mut site = Site::new();
    let request = "GET /a.txt HTTP/1.2\r\nHost:\r\n\r\n";
    let mut clients: Vec<_> = (1..request.len())
        .map(|split| (site.send(&request[..split]), &request[split..]))
        .collect();
    let mut trickle = site.send("");
    for byte in request.bytes() {
        site.server.wait_until_idle();
        trickle.send([byte]);
    }
    assert_eq!(trickle.response().text(), "a");
    for (client, rest) in &mut clients {
        client.send(rest);
        assert_eq!(client.response().text(), "a");
    }
    site.stop();
}

#[test]
fn pipelined_requests_are_answered_in_order_after_a_half_close() {
    let site = Site::new();
    let sizes = [300_000, 0, 1, 65_535, 65_536, 65_537, 131_072, 2].repeat(3);
    let mut requests = String::new();
    for &size in &sizes {
        site.write(size.to_string(), noise(size));
        requests += &(get(&format!("/{size}")) + &get("/missing"));
    }
    let mut client = site.send(requests + "GET /unfinis");
    client.0.get_ref().shutdown(Shutdown::Write).unwrap();
    for size in sizes {
        assert!(client.response().body == noise(size), "{size}");
        assert_eq!(client.response().status, 404);
    }
    assert_eq!(client.rest(), 0);
    site.stop();
}
