//! From the bytes of a head to what the client wants.

use http::uri::{Authority, Scheme};
use http::{StatusCode, Uri};
use httparse::Status;

use crate::conditions::Conditions;
use crate::fields::values;
use crate::{MAX_FIELDS, MAX_HEAD};

pub struct Request {
    /// What to look up, or why the request is refused.
    pub(crate) target: Result<Uri, StatusCode>,
    /// Empty if the client named none.
    pub(crate) host: String,
    pub(crate) conditions: Conditions,
    pub(crate) head_only: bool,
    pub keep_alive: bool,
}

impl Request {
    pub fn refused(input: &[u8], status: StatusCode) -> Self {
        Self {
            target: Err(status),
            host: String::new(),
            conditions: Conditions::default(),
            head_only: input.trim_ascii_start().starts_with(b"HEAD "),
            keep_alive: false,
        }
    }
}

/// The first request in `input` and its length, or `None` if it has not all arrived.
pub fn parse(input: &[u8]) -> Result<Option<(Request, usize)>, StatusCode> {
    const TOO_LARGE: StatusCode = StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE;
    if input.is_empty() {
        return Ok(None);
    }
    let mut fields = [httparse::EMPTY_HEADER; MAX_FIELDS];
    let mut head = httparse::Request::new(&mut fields);
    // With the slice, the same bytes get the same answer however they were split.
    match head.parse(&input[..input.len().min(MAX_HEAD)]) {
        Ok(Status::Complete(length)) => Ok(Some((interpret(&head)?, length))),
        Ok(Status::Partial) if input.len() < MAX_HEAD => Ok(None),
        Ok(Status::Partial) if head.path.is_none() => Err(StatusCode::URI_TOO_LONG),
        Ok(Status::Partial) | Err(httparse::Error::TooManyHeaders) => Err(TOO_LARGE),
        Err(_) => Err(StatusCode::BAD_REQUEST),
    }
}

fn interpret(head: &httparse::Request) -> Result<Request, StatusCode> {
    let is_1_1 = head.version == Some(1);
    let host = match values(head, "host").collect::<Vec<_>>()[..] {
        [] if !is_1_1 => String::new(),
        [value] => host_in(value)?,
        _ => return Err(StatusCode::BAD_REQUEST),
    };
    let head_only = match head.method {
        Some("GET") => false,
        Some("HEAD") => true,
        _ => return Err(StatusCode::METHOD_NOT_ALLOWED),
    };
    // A body that we ignored would be taken for the next request.
    let has_body = values(head, "transfer-encoding").next().is_some()
        || values(head, "content-length").any(|length| length != b"0");
    if has_body {
        return Err(StatusCode::BAD_REQUEST);
    }
    let target = head.path.and_then(|text| text.parse::<Uri>().ok());
    let target = target.filter(is_http_path).ok_or(StatusCode::BAD_REQUEST)?;
    let asks_to_close = values(head, "connection")
        .flat_map(|list| list.split(|&byte| byte == b','))
        .any(|option| option.trim_ascii().eq_ignore_ascii_case(b"close"));
    Ok(Request {
        host: match target.authority() {
            Some(authority) => host_in(authority.as_str().as_bytes())?,
            None => host,
        },
        target: Ok(target),
        conditions: Conditions::of(head),
        head_only,
        keep_alive: is_1_1 && !asks_to_close,
    })
}

/// The host in `value`, without its port. HTTP allows an empty value.
fn host_in(value: &[u8]) -> Result<String, StatusCode> {
    if value.is_empty() {
        return Ok(String::new());
    }
    let authority = Authority::try_from(value).or(Err(StatusCode::BAD_REQUEST))?;
    match value.strip_prefix(authority.host().as_bytes()) {
        Some([]) => {}
        Some([b':', port @ ..]) if port.iter().all(u8::is_ascii_digit) => {}
        _ => return Err(StatusCode::BAD_REQUEST),
    }
    Ok(authority.host().to_ascii_lowercase())
}

fn is_http_path(target: &Uri) -> bool {
    target.path().starts_with('/') && target.scheme().is_none_or(|name| *name == Scheme::HTTP)
}

/// Turns HTTP/1.2 to 1.9 into 1.1, which they should be served as. `httparse` refuses them.
pub fn lower_version(input: &mut [u8]) {
    let version = input.splitn_mut(3, |&byte| byte == b' ').nth(2);
    if let Some(
        [
            b'H',
            b'T',
            b'T',
            b'P',
            b'/',
            b'1',
            b'.',
            minor @ b'2'..=b'9',
            ..,
        ],
    ) = version
    {
        *minor = b'1';
    }
}
