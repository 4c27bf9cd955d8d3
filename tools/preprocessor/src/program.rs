//! The programs under `listings/`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use system::Mark;

use crate::anchors::without_anchors;
use crate::project::Project;
use crate::read;
use crate::support::{SUPPORT, appended};

/// One file in a listing crate's `src/bin/`.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    pub name: String,
    pub crate_dir: PathBuf,
}

impl Program {
    pub fn path(&self) -> PathBuf {
        self.crate_dir.join(format!("src/bin/{}.rs", self.name))
    }

    /// The workspace that it is in, unless that is the root's.
    pub fn project(&self) -> Result<Option<Project>> {
        Project::at(&self.crate_dir)
    }

    /// The command that runs it, from the top of the book's source.
    pub fn command(&self) -> Result<String> {
        let manifest = self.project()?.map_or(String::new(), |project| {
            format!(" --manifest-path listings/{}/Cargo.toml", project.name)
        });
        Ok(format!("cargo run{manifest} --bin {}", self.name))
    }

    /// The systems that it is limited to, if any.
    pub fn mark(&self) -> Result<Option<Mark>> {
        Ok(Mark::of(&read(&self.path())?))
    }

    /// The file, without anchor comments.
    pub fn source(&self) -> Result<String> {
        Ok(without_anchors(read(&self.path())?.lines()))
    }

    /// The file as a reader copies it: its source, then the helpers that it uses.
    pub fn standalone(&self) -> Result<String> {
        appended(&self.source()?, &self.crate_dir.with_file_name(SUPPORT))
            .with_context(|| format!("cannot make one file of {}", self.name))
    }
}

/// The folder of each listing crate, in order.
pub fn crates(root: &Path) -> Result<Vec<PathBuf>> {
    let mut folders = entries(&root.join("listings"))?;
    folders.retain(|path| path.is_dir());
    Ok(folders)
}

pub fn programs(root: &Path) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for crate_dir in crates(root)? {
        for path in entries(&crate_dir.join("src/bin"))? {
            if let Some(name) = path
                .file_name()
                .and_then(|name| name.to_str()?.strip_suffix(".rs"))
            {
                programs.push(Program {
                    name: name.to_owned(),
                    crate_dir: crate_dir.clone(),
                });
            }
        }
    }
    Ok(programs)
}

pub fn program(root: &Path, name: &str) -> Result<Program> {
    let mut programs = programs(root)?;
    if let Some(program) = programs.iter().find(|program| program.name == name) {
        return Ok(program.clone());
    }
    let wanted = name.to_lowercase().replace('-', "_");
    let distance = |program: &Program| {
        (
            !program.name.contains(&wanted),
            strsim::damerau_levenshtein(&program.name, &wanted),
        )
    };
    programs.sort_by_cached_key(distance);
    let nearest: Vec<&str> = programs
        .iter()
        .take(5)
        .map(|program| program.name.as_str())
        .collect();
    bail!(
        "no listing is named `{name}`. The nearest are {}",
        nearest.join(", ")
    )
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        return Ok(Vec::new());
    }
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}
