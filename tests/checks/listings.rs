//! Rules that hold for every listing and every page.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use preprocessor::{Book, without_anchors};
use regex_lite::Regex;

use crate::ROOT;

#[test]
fn every_program_is_on_a_page_so_skeptic_runs_it() {
    let book = Book::new(Path::new(ROOT));
    let pages = book.pages().unwrap();
    let shown: Vec<_> = pages
        .iter()
        .flat_map(|page| book.programs_on(page).unwrap())
        .collect();
    let mut programs = book.programs().unwrap();
    programs.retain(|program| !shown.contains(program));
    assert_eq!(programs, []);
}

#[test]
fn programs_have_unique_names_a_test_harness_and_an_honest_first_line() {
    let mut names = HashSet::new();
    for program in Book::new(Path::new(ROOT)).programs().unwrap() {
        let name = &program.name;
        assert!(names.insert(name.clone()), "two programs are named {name}");
        assert!(
            program.crate_dir.join("tests/transcripts.rs").exists(),
            "nothing runs {name}'s transcripts"
        );
        let says_so = program
            .source()
            .unwrap()
            .starts_with("//! WRONG ON PURPOSE");
        assert_eq!(
            says_so,
            name.contains("_wrong_"),
            "the first line of {name}"
        );
    }
}

#[test]
fn every_page_is_in_the_summary_and_expands() {
    let book = Book::new(Path::new(ROOT));
    let listed = book.pages().unwrap();
    for path in markdown_files(&Path::new(ROOT).join("src")) {
        let page = path.strip_prefix(ROOT).unwrap();
        if page != Path::new("src/SUMMARY.md") {
            assert!(
                listed.iter().any(|listed| listed == page),
                "{page:?} is not in SUMMARY.md"
            );
            book.expand(page, &fs::read_to_string(&path).unwrap())
                .unwrap();
        }
    }
}

fn markdown_files(folder: &Path) -> Vec<PathBuf> {
    skeptic::markdown_files_of_directory(folder.to_str().unwrap())
}

#[test]
fn cargo_skips_exactly_the_programs_that_are_marked() {
    for program in Book::new(Path::new(ROOT)).programs().unwrap() {
        let manifest = fs::read_to_string(program.crate_dir.join("Cargo.toml")).unwrap();
        let entry = format!(
            "name = \"{}\"\nrequired-features = [\"system/",
            program.name
        );
        let manifest = manifest.replace("\r\n", "\n");
        let feature = manifest
            .split_once(&entry)
            .and_then(|(_, rest)| rest.split('"').next());
        let marked = program
            .mark()
            .unwrap()
            .map(|mark| mark.system.to_lowercase());
        assert_eq!(feature, marked.as_deref(), "{}", program.name);
    }
}

/// The text of each excerpt that the pages of `chapter` show outside a fold.
fn shown_in(chapter: &str) -> Vec<String> {
    let folder = Path::new(ROOT).join("src").join(chapter);
    let fold = Regex::new(r"(?s)<details>.*?</details>").unwrap();
    let include = Regex::new(r"\{\{#include ([^:}]+)(?::(\w+))?\}\}").unwrap();
    let mut shown = Vec::new();
    for page in markdown_files(&folder) {
        let page = fs::read_to_string(page).unwrap();
        for found in include.captures_iter(&fold.replace_all(&page, "")) {
            let text = fs::read_to_string(folder.join(&found[1])).unwrap();
            let mut lines: Vec<_> = text.lines().collect();
            if let Some(anchor) = found.get(2) {
                let place = |marker| {
                    let comment = format!("// {marker}: {}", anchor.as_str());
                    lines.iter().position(|it| it.trim() == comment).unwrap()
                };
                lines = lines[place("ANCHOR")..place("ANCHOR_END")].to_vec();
            }
            shown.push(without_anchors(lines.into_iter()));
        }
    }
    shown
}

#[test]
fn what_the_reader_builds_is_on_the_page_in_full() {
    for (chapter, library, stages) in [
        ("safe", "tiny-uv", "safe"),
        ("await", "tiny-await", "executor"),
        ("js", "js-runtime", "js-runtime"),
    ] {
        let mut shown = shown_in(chapter);
        shown.sort_by_key(|excerpt| Reverse(excerpt.len()));
        let files = |folder: String| {
            let entries = fs::read_dir(Path::new(ROOT).join("listings").join(folder)).unwrap();
            let paths = entries.map(|entry| entry.unwrap().path());
            paths.filter(|path| path.is_file())
        };
        let is_stage = |path: &PathBuf| path.to_string_lossy().contains("_stage_");
        let stages = files(format!("{stages}/src/bin")).filter(is_stage);
        for file in files(format!("{library}/src")).chain(stages) {
            let text = without_anchors(fs::read_to_string(&file).unwrap().lines());
            let rest = shown.iter().fold(text, |text, it| text.replace(it, ""));
            let mut missing: Vec<_> = rest.lines().filter(|line| !line.is_empty()).collect();
            missing.retain(|line| !line.starts_with("//!") && *line != "#![forbid(unsafe_code)]");
            assert_eq!(missing, [""; 0], "no page shows these lines of {file:?}");
        }
    }
}
