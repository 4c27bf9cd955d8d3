//! The comments that mark an excerpt.

use anyhow::{Result, ensure};

/// The marker on `line` (`ANCHOR` or `ANCHOR_END`), and the anchor's name.
fn marker(line: &str) -> Option<(&str, &str)> {
    // Asked of every line of every program, so the usual answer has to be quick.
    if !line.contains("ANCHOR") {
        return None;
    }
    let comment = line
        .trim()
        .trim_start_matches(['/', '#', '*'])
        .trim_end_matches(['*', '/']);
    comment
        .trim()
        .split_once(": ")
        .filter(|(marker, _)| matches!(*marker, "ANCHOR" | "ANCHOR_END"))
}

pub fn anchored(text: &str, anchor: &str) -> Result<String> {
    let lines: Vec<&str> = text.lines().collect();
    let find = |kind: &str| {
        let found: Vec<usize> = (0..lines.len())
            .filter(|&at| marker(lines[at]) == Some((kind, anchor)))
            .collect();
        ensure!(
            found.len() == 1,
            "expected one `{kind}: {anchor}`, found {}",
            found.len()
        );
        Ok(found[0])
    };
    let (start, end) = (find("ANCHOR")?, find("ANCHOR_END")?);
    let code = textwrap::dedent(&without_anchors(
        lines[start..end.max(start)].iter().copied(),
    ));
    ensure!(!code.trim().is_empty(), "anchor `{anchor}` holds no code");
    Ok(code)
}

/// Joins `lines`, leaving out the anchor comments.
pub fn without_anchors<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines
        .filter(|line| marker(line).is_none())
        .flat_map(|line| [line, "\n"])
        .collect()
}
