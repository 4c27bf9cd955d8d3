//! Each troubleshooting entry is complete, is in the list of symptoms, and names real programs.

use std::fs;
use std::path::Path;

use preprocessor::Book;

use crate::ROOT;

const FOLDER: &str = "src/troubleshooting";

/// What an entry must say if it has no program.
const NOT_RUN: &str = "This was read in public reports, and not run.";

fn read(page: &Path) -> String {
    fs::read_to_string(Path::new(ROOT).join(page)).unwrap()
}

/// The heading and the body of every entry.
fn entries(book: &Book) -> Vec<(String, String)> {
    let mut entries = Vec::new();
    for page in book.pages().unwrap() {
        if page.starts_with(FOLDER) && !page.ends_with("index.md") && !page.ends_with("tools.md") {
            for entry in read(&page).split("\n## ").skip(1) {
                let (heading, body) = entry.split_once('\n').unwrap();
                entries.push((heading.to_owned(), body.to_owned()));
            }
        }
    }
    assert!(!entries.is_empty(), "no entries under {FOLDER}");
    entries
}

/// The code spans that start as some program's name does, such as `loop_`.
fn names<'a>(text: &'a str, programs: &[String]) -> Vec<&'a str> {
    let spans = text
        .lines()
        .flat_map(|line| line.split('`').skip(1).step_by(2));
    spans
        .filter(|span| {
            let topic = span.split_inclusive('_').next().unwrap_or("");
            topic.ends_with('_') && programs.iter().any(|name| name.starts_with(topic))
        })
        .collect()
}

#[test]
fn every_entry_names_real_programs_or_says_that_it_was_not_run() {
    let book = Book::new(Path::new(ROOT));
    let programs = book.programs().unwrap().into_iter();
    let programs: Vec<String> = programs.map(|program| program.name).collect();
    for (heading, body) in entries(&book) {
        let names = names(&body, &programs);
        assert!(
            !names.is_empty() || body.contains("{{#output ") || body.contains(NOT_RUN),
            "{heading}: names no program, shows no output, and does not say {NOT_RUN:?}"
        );
        for name in names {
            assert!(
                programs.iter().any(|program| program == name),
                "{heading}: there is no program {name}"
            );
        }
    }
}

#[test]
fn every_entry_has_a_cause_a_fix_and_a_link_and_is_listed() {
    let list = read(&Path::new(FOLDER).join("index.md"));
    for (heading, body) in entries(&Book::new(Path::new(ROOT))) {
        for part in ["\n**Cause.** ", "\n**Fix.** ", "\n**See** ["] {
            assert!(body.contains(part), "{heading}: lacks {part:?}");
        }
        assert!(
            list.contains(&format!("- [{heading}](")),
            "{heading}: is not in index.md"
        );
    }
}
