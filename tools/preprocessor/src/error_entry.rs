//! The start of an entry on the page of errors, from what `trouble_errors` printed.

use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::output;

const TRANSCRIPT: &str = "tests/transcripts/trouble_errors.console";

/// A heading for the error `name`, such as `EPIPE`, and a line with its other spellings.
pub fn render(root: &Path, name: &str) -> Result<String> {
    let transcript = output::find(root, TRANSCRIPT)?;
    let row = transcript
        .lines()
        .find_map(|line| line.strip_prefix(name)?.strip_prefix(" | "))
        .with_context(|| format!("libuv has no error `{name}`: give its name without `UV_`"))?;
    let (code, message, in_rust) = match row.split(" | ").collect::<Vec<_>>()[..] {
        [code, message] => (code, message, "libuv's own code".to_owned()),
        [code, message, system] => (code, message, format!("`{system}`")),
        [code, message, system, kind] => {
            (code, message, format!("`{system}` · `ErrorKind::{kind}`"))
        }
        _ => bail!("{TRANSCRIPT} has a malformed line for `{name}`"),
    };
    let id = name.to_lowercase();
    Ok(format!(
        "### `{name}`: {message} {{#{id}}}\n\n`UV_{name}` · `{code}` · {in_rust}"
    ))
}
