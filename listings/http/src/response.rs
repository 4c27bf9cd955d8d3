//! Choosing a response, and wording its head.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

use http::{StatusCode, Uri};
use mime_guess::mime;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::body::On;
use crate::paths::{Found, find};
use crate::{Body, CHUNK, Request, Response, Site, context, version};

/// For the loop. It gives up on anything that would wait, and on any error.
pub fn respond_now(site: &Site, request: &Request) -> Option<Response> {
    answer(site, request, On::Loop).ok()
}

/// For the pool.
pub fn respond(site: &Site, request: &Request) -> Response {
    answer(site, request, On::Pool)
        .unwrap_or_else(|error| message(request, status_of(error, site), ""))
}

fn answer(site: &Site, request: &Request, on: On) -> io::Result<Response> {
    let target = match &request.target {
        Ok(target) if site.settings.answers_to(&request.host) => target,
        Ok(_) => return Ok(message(request, StatusCode::MISDIRECTED_REQUEST, "")),
        Err(status) => return Ok(message(request, *status, "")),
    };
    match find(&site.settings, target.path(), on)? {
        Found::File(body) => offer(request, body, on),
        Found::Folder => {
            let location = format!("Location: {}\r\n", with_slash(target));
            Ok(message(request, StatusCode::FOUND, &location))
        }
    }
}

fn offer(request: &Request, mut body: Body, on: On) -> io::Result<Response> {
    let (tag, length) = (version::tag(&body.metadata), body.left);
    let (status, range) = match request.conditions.choose(&body.metadata, &tag) {
        Ok(None) => (StatusCode::OK, String::new()),
        Ok(Some(part)) => {
            body.narrow(&part)?;
            let (first, last) = part.into_inner();
            let range = format!("Content-Range: bytes {first}-{last}/{length}\r\n");
            (StatusCode::PARTIAL_CONTENT, range)
        }
        Err(status @ StatusCode::RANGE_NOT_SATISFIABLE) => {
            let range = format!("Content-Range: bytes */{length}\r\n");
            return Ok(message(request, status, &range));
        }
        Err(status) => return Ok(message(request, status, &format!("ETag: {tag}\r\n"))),
    };
    let content = content_fields(&content_type(&body.path), body.left);
    let fields = [
        &content,
        &range,
        "Accept-Ranges: bytes\r\nETag: ",
        &tag,
        "\r\n",
    ];
    let (is_short, mut response) = (
        body.left <= CHUNK,
        Response::whole(head(request, status, &fields)),
    );
    response.rest = (!request.head_only).then_some(body);
    // Until the head has left, a failure can still become a status.
    if is_short {
        response.read(CHUNK, on)?;
    }
    Ok(response)
}

fn status_of(error: io::Error, site: &Site) -> StatusCode {
    match error.kind() {
        // The path holds a NUL.
        ErrorKind::InvalidInput => StatusCode::BAD_REQUEST,
        // A path that leads out of the folder is `PermissionDenied`.
        ErrorKind::NotFound
        | ErrorKind::NotADirectory
        | ErrorKind::InvalidFilename
        | ErrorKind::TooManyLinks
        | ErrorKind::PermissionDenied => StatusCode::NOT_FOUND,
        _ if error.raw_os_error() == Some(libc::ELOOP) => StatusCode::NOT_FOUND,
        _ => {
            site.report(context("cannot answer a request", error));
            StatusCode::INTERNAL_SERVER_ERROR
        }
    }
}

/// The same target with a slash after its path. It stays encoded, so that it cannot end the
/// field, and begins with one slash and no backslash, so that it cannot name a host.
fn with_slash(target: &Uri) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'\\');
    let path = format!("{}/", target.path());
    let mut location = format!("/{}", path.trim_start_matches('/'));
    if let Some(query) = target.query() {
        location = format!("{location}?{query}");
    }
    utf8_percent_encode(&location, ESCAPED).to_string()
}

fn content_type(path: &Path) -> String {
    let kind = mime_guess::from_path(path).first_or_octet_stream();
    if kind.type_() == mime::TEXT {
        format!("{kind}; charset=utf-8")
    } else {
        kind.to_string()
    }
}

fn content_fields(kind: &str, length: u64) -> String {
    format!("Content-Type: {kind}\r\nContent-Length: {length}\r\n")
}

fn head(request: &Request, status: StatusCode, fields: &[&str]) -> Vec<u8> {
    let date = httpdate::fmt_http_date(SystemTime::now());
    let mut head = String::with_capacity(256);
    let reason = status.canonical_reason().unwrap_or_default();
    head.extend([
        "HTTP/1.1 ",
        status.as_str(),
        " ",
        reason,
        "\r\nDate: ",
        &date,
        "\r\n",
    ]);
    head.extend(fields.iter().copied());
    if status == StatusCode::METHOD_NOT_ALLOWED {
        head += "Allow: GET, HEAD\r\n";
    }
    if !request.keep_alive {
        head += "Connection: close\r\n";
    }
    (head + "\r\n").into_bytes()
}

/// A whole response whose body is its status, and never any of the client's text.
fn message(request: &Request, status: StatusCode, extra: &str) -> Response {
    if status == StatusCode::NOT_MODIFIED {
        return Response::whole(head(request, status, &[extra])); // it may not have a body
    }
    let body = format!("{status}\n");
    let fields = content_fields("text/plain", body.len() as u64);
    let mut bytes = head(request, status, &[&fields, extra]);
    if !request.head_only {
        bytes.extend_from_slice(body.as_bytes());
    }
    Response::whole(bytes)
}
