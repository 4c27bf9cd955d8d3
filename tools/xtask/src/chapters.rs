//! Which crates belong to which chapter.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};

use crate::shell::workspace;

/// The packages under listings/, or only those of `topic`: a chapter's folder, or a crate's.
pub fn listing_packages(topic: Option<&str>) -> Result<Vec<String>> {
    let workspace = workspace()?;
    let listings = workspace.workspace_root.join("listings");
    let mut chapters = BTreeSet::new();
    let mut packages = Vec::new();
    for package in &workspace.packages {
        let inside = package.manifest_path.strip_prefix(&listings);
        let Some(folder) = inside.ok().and_then(|path| path.iter().next()) else {
            continue;
        };
        let chapter = package.metadata["chapter"].as_str().unwrap_or(folder);
        chapters.insert(chapter);
        // A shell completes a folder's name with a slash.
        let topic = topic.map(|topic| topic.trim_end_matches(std::path::is_separator));
        if topic.is_none_or(|topic| topic == chapter || topic == folder) {
            packages.push(package.name.to_string());
        }
    }
    ensure!(
        !packages.is_empty(),
        "no chapter with listings is named `{}`. The names are {}",
        topic.unwrap_or_default(),
        Vec::from_iter(chapters).join(", ")
    );
    Ok(packages)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell::root;

    #[test]
    fn a_chapter_or_a_crate_selects_its_packages() {
        for (topic, expected) in [
            ("timers", &["listing-timer"][..]),
            ("timer", &["listing-timer"]),
            ("watch/", &["listing-watch"]),
            ("safe", &["listing-safe", "safe-uv"]),
            ("safe-uv", &["safe-uv"]),
        ] {
            let mut packages = listing_packages(Some(topic)).unwrap();
            packages.sort();
            assert_eq!(packages, expected);
        }
    }

    #[test]
    fn a_wrong_name_lists_the_chapters_and_each_is_in_the_book() {
        let error = listing_packages(Some("tiemrs")).unwrap_err().to_string();
        let (_, names) = error.split_once("The names are ").unwrap();
        assert!(names.contains("timers"), "{error}");
        for name in names.split(", ") {
            let chapter = root().join("src").join(name);
            let exists = chapter.is_dir() || chapter.with_extension("md").is_file();
            assert!(exists, "no chapter is named {name}: set `metadata.chapter`");
        }
    }
}
