//! The main path: what a first reading covers, when it skips the pages marked `Deeper: `.

use std::fs;
use std::path::Path;

use regex_lite::Regex;

struct Entry {
    path: String,
    is_deeper: bool,
    /// Whether it starts a chapter, as against being indented under one.
    is_top: bool,
}

fn read(page: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(page)).unwrap()
}

/// The entries of SUMMARY.md, up to the appendices.
fn entries() -> Vec<Entry> {
    let summary = read("SUMMARY.md");
    let (parts, _) = summary.split_once("# Appendices").unwrap();
    let entry = Regex::new(r"(?m)^( *)(?:- )?\[(.*)\]\((.*)\)$").unwrap();
    let entries = entry.captures_iter(parts).map(|found| Entry {
        path: found[3].to_owned(),
        is_deeper: found[2].starts_with("Deeper: "),
        is_top: found[1].is_empty(),
    });
    entries.collect()
}

#[test]
fn a_chapter_ends_its_main_pages_with_a_link_to_the_next() {
    let entries = entries();
    let chapters: Vec<&[Entry]> = entries.chunk_by(|_, next| !next.is_top).collect();
    let mut faults = Vec::new();
    for pair in chapters.windows(2) {
        let (chapter, next) = (pair[0], &pair[1][0].path);
        if !chapter.is_sorted_by_key(|entry| entry.is_deeper) {
            faults.push(format!("{}: deeper pages go last", chapter[0].path));
        }
        let last = &chapter.iter().rfind(|entry| !entry.is_deeper).unwrap().path;
        let folder = &last[..last.rfind('/').map_or(0, |slash| slash + 1)];
        let link = format!("{})", next.strip_prefix(folder).unwrap_or(next));
        if !read(last).contains(&link) {
            faults.push(format!("{last}: no link to {next}"));
        }
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_main_path_reaches_tcp_within_25_000_words() {
    let fold = Regex::new(r"(?s)<details>.*?</details>").unwrap();
    let words_to = |last: &str| -> usize {
        let entries = entries();
        let end = entries.iter().position(|entry| entry.path == last).unwrap();
        let main = entries[..=end].iter().filter(|entry| !entry.is_deeper);
        main.map(|entry| {
            let text = read(&entry.path);
            fold.replace_all(&text, "").split_whitespace().count()
        })
        .sum()
    };
    for (page, limit) in [("start/first-server.md", 2_500), ("tcp/index.md", 25_000)] {
        let words = words_to(page);
        assert!(words <= limit, "{words} words to the end of {page}");
    }
}
