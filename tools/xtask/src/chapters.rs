//! Which crates belong to which chapter.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use preprocessor::{Book, Project};

use crate::shell::{root, workspace};

/// The packages of [`listings`], for a pass that covers only the root workspace.
pub fn listing_packages(topic: Option<&str>) -> Result<Vec<String>> {
    let (packages, _) = listings(topic)?;
    ensure!(
        !packages.is_empty(),
        "`{}` has a workspace of its own, which this pass does not cover",
        topic.unwrap_or_default()
    );
    Ok(packages)
}

/// What is under listings/: the root workspace's packages, and the other workspaces.
/// `topic`, a chapter's folder or a crate's, selects only its own.
pub fn listings(topic: Option<&str>) -> Result<(Vec<String>, Vec<Project>)> {
    let workspace = workspace()?;
    let listings = workspace.workspace_root.join("listings");
    let mut chapters = BTreeSet::new();
    let mut is_selected = |chapter: &str, folder: &str| {
        chapters.insert(chapter.to_owned());
        // A shell completes a folder's name with a slash.
        let topic = topic.map(|topic| topic.trim_end_matches(std::path::is_separator));
        topic.is_none_or(|topic| topic == chapter || topic == folder)
    };
    let mut projects = Book::new(root()).projects()?;
    projects.retain(|project| is_selected(project.chapter(), &project.name));
    let mut packages = Vec::new();
    for package in &workspace.packages {
        let inside = package.manifest_path.strip_prefix(&listings);
        let Some(folder) = inside.ok().and_then(|path| path.iter().next()) else {
            continue;
        };
        let chapter = package.metadata["chapter"].as_str().unwrap_or(folder);
        // `support` has no tests of its own to select. Every chapter's run it.
        let has_tests = package.targets.iter().any(|target| target.is_test());
        if has_tests && is_selected(chapter, folder) {
            packages.push(package.name.to_string());
        }
    }
    ensure!(
        !packages.is_empty() || !projects.is_empty(),
        "no chapter with listings is named `{}`. The names are {}",
        topic.unwrap_or_default(),
        Vec::from_iter(chapters).join(", ")
    );
    Ok((packages, projects))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chapter_or_a_crate_selects_its_packages() {
        for (topic, expected) in [
            ("timers", &["listing-timer"][..]),
            ("timer", &["listing-timer"]),
            ("watch/", &["listing-watch"]),
            ("safe", &["listing-safe", "safe-uv"]),
            ("loop", &["listing-loop"]),
            ("await", &["await-uv", "listing-executor"]),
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
