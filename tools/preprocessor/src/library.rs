//! The book's own libraries, and which programs link them.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use toml::Table;

use crate::program::{Program, crates};
use crate::read;

/// Fails unless `program` links the library in `folder`, itself or through another of the book's.
pub fn ensure_linked(root: &Path, program: &Program, folder: &Path) -> Result<()> {
    let (library, _) = manifest(folder)?;
    let source = program.source()?;
    let mut is_linked = mentions(&source, &library);
    if !is_linked {
        for other in crates(root)? {
            let (name, dependencies) = manifest(&other)?;
            is_linked |= mentions(&source, &name) && dependencies.contains(&library);
        }
    }
    ensure!(
        is_linked,
        "`{}` does not link {library}, so it tests nothing of this excerpt",
        program.name
    );
    Ok(())
}

/// Whether `source` renames the crate `name` or has a path into it, outside its comments.
pub fn mentions(source: &str, name: &str) -> bool {
    let name = name.replace('-', "_");
    if source.contains(&format!("\nuse {name} as ")) {
        return true;
    }
    let path = format!("{name}::");
    let code = source.lines().filter_map(|line| line.split("//").next());
    code.flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':'))
        .any(|word| word.trim_start_matches(':').starts_with(&path))
}

/// The name of the package in `folder`, and the names of its dependencies.
fn manifest(folder: &Path) -> Result<(String, Vec<String>)> {
    let manifest: Table = read(&folder.join("Cargo.toml"))?.parse()?;
    let name = manifest["package"]["name"].as_str().context("a name")?;
    let dependencies = manifest.get("dependencies").and_then(|it| it.as_table());
    let dependencies = dependencies.into_iter().flat_map(Table::keys).cloned();
    Ok((name.to_owned(), dependencies.collect()))
}
