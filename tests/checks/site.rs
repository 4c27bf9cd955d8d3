//! The site as mdBook builds it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use html5gum::{DefaultEmitter, Token, Tokenizer};
use tempfile::TempDir;

use crate::ROOT;

fn mdbook() -> Command {
    let mut command = Command::new(env::var_os("MDBOOK").unwrap_or_else(|| "mdbook".into()));
    command.current_dir(ROOT);
    command
}

/// Builds the book with this configuration, from the pages in `source`.
fn build(source: &Path) -> (TempDir, Output) {
    let site = tempfile::tempdir().unwrap();
    let output = mdbook()
        .args(["build", "--dest-dir"])
        .arg(site.path())
        .env("MDBOOK_BOOK__SRC", source)
        .output()
        .expect("mdBook is not installed; `cargo xtask test` installs it");
    (site, output)
}

fn build_one_page(text: &str) -> (TempDir, Output) {
    let source = tempfile::tempdir().unwrap();
    fs::write(source.path().join("SUMMARY.md"), "[Page](page.md)").unwrap();
    fs::write(source.path().join("page.md"), text).unwrap();
    build(source.path())
}

#[derive(Default)]
struct Page {
    ids: HashSet<String>,
    links: Vec<String>,
}

fn read_pages(folder: &Path, pages: &mut BTreeMap<PathBuf, Page>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            read_pages(&path, pages);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "html")
        {
            let html = fs::read_to_string(&path).unwrap();
            let page = pages.entry(path.canonicalize().unwrap()).or_default();
            // A folded program is the text of a `<script>`, whatever markup it holds.
            let mut emitter = DefaultEmitter::default();
            emitter.naively_switch_states(true);
            for Ok(token) in Tokenizer::new_with_emitter(&html, emitter) {
                let Token::StartTag(tag) = token else {
                    continue;
                };
                for (name, value) in &tag.attributes {
                    let value = String::from_utf8_lossy(value).into_owned();
                    match name.as_slice() {
                        b"id" => drop(page.ids.insert(value)),
                        b"href" | b"src" if tag.name != b"base" => page.links.push(value),
                        _ => {}
                    }
                }
            }
        }
    }
}

/// Each link within the site whose file or fragment does not exist.
fn broken_links(site: &Path) -> Vec<String> {
    let mut pages = BTreeMap::new();
    read_pages(site, &mut pages);
    let mut broken = Vec::new();
    for (path, page) in &pages {
        for link in page.links.iter().filter(|link| !link.contains("://")) {
            let (file, fragment) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() {
                path.clone()
            } else {
                path.with_file_name(file)
            };
            let exists = target.canonicalize().is_ok_and(|target| {
                fragment.is_empty()
                    || pages
                        .get(&target)
                        .is_some_and(|page| page.ids.contains(fragment))
            });
            if !exists {
                let site = site.canonicalize().unwrap();
                broken.push(format!(
                    "{}: {link}",
                    path.strip_prefix(site).unwrap().display()
                ));
            }
        }
    }
    broken
}

#[test]
#[ignore = "needs mdBook; run by `cargo xtask test`"]
fn the_book_builds_with_no_warning_and_no_broken_link() {
    let (site, output) = build(Path::new("src"));
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.success() && !log.contains("WARN") && !log.contains("ERROR"),
        "{log}"
    );
    assert_eq!(broken_links(site.path()), [""; 0]);
}

#[test]
#[ignore = "needs mdBook; run by `cargo xtask test`"]
fn a_broken_link_is_found() {
    let (site, _) = build_one_page("# Here\n\n[a](#here) [b](absent.md) [c](page.md#nowhere)");
    let mut broken = broken_links(site.path());
    broken.retain(|link| link.starts_with("page.html"));
    assert_eq!(
        broken,
        ["page.html: absent.html", "page.html: page.html#nowhere"]
    );
}

#[test]
#[ignore = "needs mdBook; run by `cargo xtask test`"]
fn a_bad_file_anchor_or_symbol_fails_the_build_and_names_the_page() {
    let listings = format!("{ROOT}/listings/loop/src/bin");
    for (text, cause) in [
        (
            format!("```rust\n{{{{#include {listings}/absent.rs}}}}\n```"),
            "absent.rs",
        ),
        (
            format!("```rust\n{{{{#include {listings}/loop_countdown.rs:strat}}}}\n```"),
            "strat",
        ),
        ("{{#c src/unix/core.c uv_absent}}".to_owned(), "uv_absent"),
    ] {
        let (_, output) = build_one_page(&text);
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && log.contains("page.md:1: ") && log.contains(cause),
            "{log}"
        );
    }
}

#[test]
#[ignore = "needs mdBook; run by `cargo xtask test`"]
fn mdbook_test_points_to_cargo_test() {
    let output = mdbook()
        .arg("test")
        .output()
        .expect("mdBook is not installed");
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("run `cargo test` instead"));
}
