//! The root manifest pins `libuv-sys2`. Whatever else names a version agrees with it.

use std::fs;
use std::path::Path;

use regex_lite::Regex;
use walkdir::WalkDir;

use crate::ROOT;

/// Each version that follows the crate's name on a line, or on the next one in a lock file.
fn versions(text: &str) -> Vec<String> {
    let pattern =
        Regex::new(r#"libuv-sys2(?:"\s+version|\D{0,20}?)[ "=]*(\d+\.\d+\.\d+)"#).unwrap();
    let found = pattern.captures_iter(text);
    found.map(|found| found[1].to_owned()).collect()
}

fn read(file: impl AsRef<Path>) -> String {
    String::from_utf8_lossy(&fs::read(Path::new(ROOT).join(file)).unwrap()).into_owned()
}

#[test]
fn every_file_names_the_pinned_version() {
    let pinned = versions(&read("Cargo.toml")).remove(0);
    let generated = [".git", "book", "my-exercises", "node_modules", "target"];
    let mut naming = 0;
    for entry in WalkDir::new(ROOT)
        .into_iter()
        .filter_entry(|entry| !generated.iter().any(|name| entry.file_name() == *name))
    {
        let path = entry.unwrap().into_path();
        if path.is_file() {
            for version in versions(&read(&path)) {
                assert_eq!(version, pinned, "in {}", path.display());
                naming += 1;
            }
        }
    }
    assert!(
        naming >= 4,
        "the manifest, Setup's command and two lock files name it"
    );

    let (series, _) = pinned.rsplit_once('.').unwrap();
    for page in ["README.md", "src/index.md"] {
        assert!(read(page).contains(&format!("libuv {series}")), "{page}");
    }
}
