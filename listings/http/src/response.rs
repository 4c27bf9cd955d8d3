//! Choosing a response, and wording its head. This blocks, and runs on the pool.

use std::io::{self, ErrorKind};
use std::path::Path;
use std::time::SystemTime;

use http::{StatusCode, Uri};
use mime_guess::mime;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};

use crate::paths::{Found, find};
use crate::{CHUNK, Request, Response, Site, context};

// ANCHOR: respond
pub fn respond(site: &Site, request: Request) -> Response {
    let only = |status, fields: &str| Response::whole(message(&request, status, fields));
    let target = match &request.target {
        Ok(target) if site.settings.answers_to(&request.host) => target,
        Ok(_) => return only(StatusCode::MISDIRECTED_REQUEST, ""),
        Err(status) => return only(*status, ""),
    };
    let start = |found| match found {
        Found::Folder => {
            let location = format!("Location: {}\r\n", with_slash(target));
            Ok(only(StatusCode::FOUND, &location))
        }
        Found::File(body) => match request.conditions.status(body.metadata.modified().ok()) {
            StatusCode::OK => {
                let fields = content_fields(&content_type(&body.path), body.left);
                let head = head(&request, StatusCode::OK, &fields);
                match body.left {
                    _ if request.head_only => Ok(Response::whole(head)),
                    ..=CHUNK => body.read_onto(head, CHUNK),
                    _ => Ok(Response {
                        bytes: head,
                        rest: Some(body),
                    }),
                }
            }
            status => Ok(only(status, "")),
        },
    };
    find(&site.settings, target.path())
        .and_then(start)
        .unwrap_or_else(|error| only(status_of(error, site), ""))
}
// ANCHOR_END: respond

// ANCHOR: status_of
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
// ANCHOR_END: status_of

// ANCHOR: with_slash
/// The same target with a slash after its path, in a form that cannot name a host.
fn with_slash(target: &Uri) -> String {
    const ESCAPED: &AsciiSet = &CONTROLS.add(b'\\');
    let path = format!("{}/", target.path());
    let mut location = format!("/{}", path.trim_start_matches('/'));
    if let Some(query) = target.query() {
        location = format!("{location}?{query}");
    }
    utf8_percent_encode(&location, ESCAPED).to_string()
}
// ANCHOR_END: with_slash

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

fn head(request: &Request, status: StatusCode, fields: &str) -> Vec<u8> {
    let date = httpdate::fmt_http_date(SystemTime::now());
    let mut head = format!("HTTP/1.1 {status}\r\nDate: {date}\r\n{fields}");
    if status == StatusCode::METHOD_NOT_ALLOWED {
        head += "Allow: GET, HEAD\r\n";
    }
    if !request.keep_alive {
        head += "Connection: close\r\n";
    }
    (head + "\r\n").into_bytes()
}

/// A whole response whose body is its status, and never any of the client's text.
fn message(request: &Request, status: StatusCode, extra: &str) -> Vec<u8> {
    if status == StatusCode::NOT_MODIFIED {
        return head(request, status, extra); // it may not have a body
    }
    let body = format!("{status}\n");
    let fields = content_fields("text/plain", body.len() as u64) + extra;
    let mut bytes = head(request, status, &fields);
    if !request.head_only {
        bytes.extend_from_slice(body.as_bytes());
    }
    bytes
}
