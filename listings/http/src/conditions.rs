//! Requests that want a part of a file, or want it only if it has, or has not, changed.

use std::fs::Metadata;
use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime};

use http::StatusCode;
use http_range_header::{ParsedRanges, parse_range_header};
use httpdate::HttpDate;

use crate::fields::values;

/// The `If-` fields of RFC 9110, section 13.1, and `Range`.
#[derive(Default)]
pub(crate) struct Conditions {
    /// Lists of tags, which are empty if the field was not sent.
    if_match: Vec<Vec<u8>>,
    if_none_match: Vec<Vec<u8>>,
    if_range: Vec<Vec<u8>>,
    if_unmodified_since: Option<HttpDate>,
    if_modified_since: Option<HttpDate>,
    /// A server may ignore the field, and we do unless it asks a `GET` for one range.
    range: Option<ParsedRanges>,
}

impl Conditions {
    pub(crate) fn of(head: &httparse::Request) -> Self {
        let tags = |name| {
            let tags = values(head, name).flat_map(|list| list.split(|&byte| byte == b','));
            tags.map(|tag| tag.trim_ascii().to_vec()).collect()
        };
        let single = |name| match values(head, name).collect::<Vec<_>>()[..] {
            [value] => str::from_utf8(value).ok(),
            _ => None,
        };
        let date = |name| single(name)?.parse().ok();
        let range = single("range").and_then(|text| parse_range_header(text).ok());
        Self {
            if_match: tags("if-match"),
            if_none_match: tags("if-none-match"),
            if_range: tags("if-range"),
            if_unmodified_since: date("if-unmodified-since"),
            if_modified_since: date("if-modified-since"),
            range: range.filter(|ranges| ranges.len() == 1 && head.method == Some("GET")),
        }
    }

    /// The part of the file to send, `None` for all of it, or the status that takes its place.
    pub(crate) fn choose(
        &self,
        file: &Metadata,
        tag: &str,
    ) -> Result<Option<RangeInclusive<u64>>, StatusCode> {
        let tag = tag.as_bytes();
        let lists = |tags: &[Vec<u8>], or_weak| {
            let is_weak = |it: &[u8]| or_weak && it.strip_prefix(b"W/") == Some(tag);
            tags.iter()
                .map(|it| it == b"*" || it == tag || is_weak(it))
                .max()
        };
        // A date has whole seconds, and stands for all of its second.
        let unchanged_since = |date: Option<HttpDate>| {
            Some(SystemTime::from(date?) + Duration::from_secs(1) > file.modified().ok()?)
        };
        // A test of tags overrides the test of a date.
        if lists(&self.if_match, false).or(unchanged_since(self.if_unmodified_since)) == Some(false)
        {
            return Err(StatusCode::PRECONDITION_FAILED);
        }
        if lists(&self.if_none_match, true).or(unchanged_since(self.if_modified_since))
            == Some(true)
        {
            return Err(StatusCode::NOT_MODIFIED);
        }
        // We give out no dates, since two versions can share a second. So none matches here.
        match &self.range {
            Some(range) if self.if_range.iter().all(|it| it == tag) => {
                match range.validate(file.len()) {
                    Ok(mut parts) => Ok(parts.pop()),
                    Err(_) => Err(StatusCode::RANGE_NOT_SATISFIABLE),
                }
            }
            _ => Ok(None),
        }
    }
}
