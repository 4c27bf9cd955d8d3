//! Recorded output: transcripts, and the compiler's diagnostics.

use std::path::Path;

use anyhow::{Result, bail};

use crate::markup::{captioned, escape};
use crate::{program, read};

pub fn render(root: &Path, name: &str) -> Result<String> {
    let text = find(root, &format!("tests/transcripts/{name}.console"))?;
    let mut caption = String::from("Output");
    if name.contains(".windows") {
        caption += " of the Windows build, under Wine";
    }
    for (setting, note) in [
        ("# only: debug", ", debug build"),
        ("# only: release", ", optimised build"),
        ("# varies: ", ", one possible run"),
        ("# omit: ", ", shortened"),
        ("$ valgrind ", ", without the frames of std and libc"),
    ] {
        if text.lines().any(|line| line.starts_with(setting)) {
            caption += note;
        }
    }
    let shown = text
        .lines()
        .skip_while(|line| !line.starts_with("$ "))
        .filter(|line| !line.starts_with("# until: ") && !line.starts_with("# await: "));
    Ok(terminal(&caption, shown))
}

pub fn render_diagnostic(root: &Path, case: &str) -> Result<String> {
    let text = find(root, &format!("tests/compile-fail/{case}.stderr"))?;
    // trybuild's name for the crate's folder, and the way from a case to a listing that it imports.
    let text = text
        .replace("$DIR/", "")
        .replace("tests/compile-fail/../../", "");
    Ok(terminal("Compiler output", text.lines()))
}

/// Reads `relative` from the listing crate that has it.
pub fn find(root: &Path, relative: &str) -> Result<String> {
    match program::crates(root)?
        .iter()
        .map(|folder| folder.join(relative))
        .find(|path| path.exists())
    {
        Some(path) => read(&path),
        None => bail!("no crate under listings/ has {relative}"),
    }
}

pub fn terminal<'a>(caption: &str, lines: impl Iterator<Item = &'a str>) -> String {
    let lines: Vec<String> = lines.map(line_html).collect();
    let body = format!(
        "<pre tabindex=\"0\"><samp>{}</samp></pre>",
        lines.join("\n")
    );
    captioned("class=\"output\"", caption, &body)
}

fn line_html(line: &str) -> String {
    let html = escape(line).replace("{{#", "&#123;{#");
    if let Some(command) = html.strip_prefix("$ ") {
        format!("<span class=\"command\">{command}</span>")
    } else if ["[exit status ", "[killed by ", "[stopped here]"]
        .iter()
        .any(|start| line.starts_with(start))
    {
        format!("<span class=\"status\">{html}</span>")
    } else {
        html
    }
}
