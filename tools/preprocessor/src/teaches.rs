//! Where each of libuv's functions is taught, as the pages declare it.

use crate::markup::escape;

/// An invisible mark in the section that teaches `names`.
pub fn render(names: &[String]) -> String {
    format!(
        "<span class=\"teaches\" data-names=\"{}\"></span>",
        escape(&names.join(" "))
    )
}
