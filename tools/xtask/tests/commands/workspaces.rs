//! A listing in a workspace of its own stays out of the root's build, and can reuse it.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use preprocessor::Book;
use toml::Table;

use crate::root;

fn table(path: PathBuf) -> Table {
    fs::read_to_string(path).unwrap().parse().unwrap()
}

/// The name and version of each package in the lock file of `folder`.
fn locked(folder: &Path) -> BTreeSet<[String; 2]> {
    let lock = table(folder.join("Cargo.lock"));
    let packages = lock["package"].as_array().unwrap().iter();
    packages
        .map(|it| ["name", "version"].map(|key| it[key].as_str().unwrap().to_owned()))
        .collect()
}

/// The part of `version` that compatible versions share.
fn series(version: &str) -> &str {
    let end = version
        .match_indices('.')
        .nth(usize::from(version.starts_with("0.")));
    &version[..end.unwrap().0]
}

#[test]
fn each_locks_the_versions_that_the_root_does() {
    let ours = locked(&root());
    for project in Book::new(&root()).projects().unwrap() {
        for [name, version] in locked(&project.folder).difference(&ours) {
            let is_rival = |it: &&[String; 2]| it[0] == *name && series(&it[1]) == series(version);
            if let Some([_, wanted]) = ours.iter().find(is_rival) {
                let folder = &project.name;
                panic!(
                    "in listings/{folder}, run `cargo update {name}@{version} --precise {wanted}`"
                );
            }
        }
    }
}

#[test]
fn each_has_the_profile_of_the_root() {
    let ours = &table(root().join("Cargo.toml"))["profile"]["dev"];
    for project in Book::new(&root()).projects().unwrap() {
        // cargo warns of a setting for a package that is not in the build.
        let used = locked(&project.folder);
        let mut wanted = ours.clone();
        let packages = wanted["package"].as_table_mut().unwrap();
        packages.retain(|name, _| name == "*" || used.iter().any(|it| it[0] == name));
        let manifest = table(project.manifest());
        let found = manifest.get("profile").and_then(|it| it.get("dev"));
        let name = &project.name;
        assert!(
            found == Some(&wanted),
            "listings/{name} needs profile.dev = {wanted}"
        );
    }
}
