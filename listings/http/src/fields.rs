//! Looking up a request's header fields.

/// The value of each field called `name`, in any mix of upper and lower case.
pub(crate) fn values<'a>(
    head: &'a httparse::Request,
    name: &'a str,
) -> impl Iterator<Item = &'a [u8]> {
    head.headers
        .iter()
        .filter(move |field| field.name.eq_ignore_ascii_case(name))
        .map(|field| field.value)
}
