//! Requests that want a file only if it has, or has not, changed.

use std::time::{Duration, SystemTime};

use http::StatusCode;
use httpdate::HttpDate;

use crate::fields::values;

/// The `If-` fields of RFC 9110, section 13.1. `If-Range` means nothing without ranges.
#[derive(Default)]
pub(crate) struct Conditions {
    /// Whether the field matches, if it was sent. We give out no tags, so only `*` does.
    if_match: Option<bool>,
    if_none_match: Option<bool>,
    if_unmodified_since: Option<HttpDate>,
    if_modified_since: Option<HttpDate>,
}

impl Conditions {
    pub(crate) fn of(head: &httparse::Request) -> Self {
        let matches = |name| values(head, name).map(|value| value == b"*").max();
        let date = |name| match values(head, name).collect::<Vec<_>>()[..] {
            [value] => str::from_utf8(value).ok()?.parse().ok(),
            _ => None,
        };
        Self {
            if_match: matches("if-match"),
            if_none_match: matches("if-none-match"),
            if_unmodified_since: date("if-unmodified-since"),
            if_modified_since: date("if-modified-since"),
        }
    }

    /// The status for a file that exists. A test of tags overrides the test of a date.
    pub(crate) fn status(&self, modified: Option<SystemTime>) -> StatusCode {
        // A date has whole seconds, and stands for all of its second.
        let unchanged_since = |date: Option<HttpDate>| {
            Some(modified? < SystemTime::from(date?) + Duration::from_secs(1))
        };
        if self.if_match.or(unchanged_since(self.if_unmodified_since)) == Some(false) {
            StatusCode::PRECONDITION_FAILED
        } else if self
            .if_none_match
            .or(unchanged_since(self.if_modified_since))
            == Some(true)
        {
            StatusCode::NOT_MODIFIED
        } else {
            StatusCode::OK
        }
    }
}
