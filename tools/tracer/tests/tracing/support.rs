//! What the tracer's tests share.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use trace::Trace;
use tracer::{Run, Traceable};

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .unwrap()
}

/// The name and path of each file in `folder` of each listing crate of the main workspace.
pub fn listing_files(folder: &str) -> Vec<(String, PathBuf)> {
    let crates = fs::read_dir(root().join("listings")).unwrap();
    let crates = crates.map(|entry| entry.unwrap().path()).filter(|path| {
        fs::read_to_string(path.join("Cargo.toml")).is_ok_and(|it| !it.contains("[workspace"))
    });
    let folders = crates.flat_map(|path| fs::read_dir(path.join(folder)));
    let paths = folders.flatten().map(|entry| entry.unwrap().path());
    let named = paths.map(|path| (path.file_stem().unwrap().display().to_string(), path));
    let mut files: Vec<_> = named.collect();
    files.sort();
    files
}

pub fn run(program: &Traceable, arguments: &[impl AsRef<str>], seconds: u64) -> Trace {
    let arguments: Vec<OsString> = arguments.iter().map(|it| it.as_ref().into()).collect();
    let folder = tempfile::tempdir().unwrap();
    let run = Run {
        arguments: &arguments,
        seconds,
        interrupted: &AtomicBool::new(false),
        folder: Some(folder.path()),
    };
    program.record(&run, |_| {}).unwrap()
}

/// Checks that a finding has each of `parts` in order, and leads to a heading that
/// has `heading`. A place is given as `file.rs:[text on that line]`.
#[track_caller]
pub fn assert_finds(trace: &Trace, heading: &str, parts: &[&str]) {
    let resolve = |part: &&str| {
        let Some((file, text)) = part.strip_suffix(']').and_then(|it| it.split_once(":[")) else {
            return part.to_string();
        };
        let source = trace.sources.get(file).map_or("", String::as_str);
        let index = source.lines().position(|line| line.contains(text));
        format!("{file}:{}", index.map_or(0, |index| index + 1))
    };
    let parts: Vec<String> = parts.iter().map(resolve).collect();
    let has_parts = |sentence: &str| {
        let mut parts = parts.iter();
        let rest = parts.try_fold(sentence, |rest, part| Some(rest.split_once(part)?.1));
        rest.is_some()
    };
    let finding = trace.findings.iter().find(|it| has_parts(&it.sentence));
    let finding = finding.unwrap_or_else(|| panic!("no {parts:?} in\n{}", trace.conclusion()));

    let (page, anchor) = finding.entry.split_once(".html#").unwrap();
    let page = fs::read_to_string(root().join(format!("src/{page}.md"))).unwrap();
    let mut headings = page.lines().filter_map(|line| line.strip_prefix("## "));
    let heading = headings.find(|it| it.contains(heading)).expect(heading);
    let mut id = heading.to_lowercase().replace(' ', "-");
    id.retain(|c| c.is_alphanumeric() || "-_".contains(c));
    assert_eq!(anchor, id);
}
