//! `cargo xtask new`: a stand-alone Cargo project from a listing.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use cargo_metadata::{Dependency, DependencyKind, Metadata, Package};
use preprocessor::{Book, mentions, without_anchors};
use toml::{Table, Value, toml};

use crate::shell::{files_under, root, workspace};

pub fn create(name: &str, folder: &Path) -> Result<()> {
    let program = Book::new(root()).program(name)?;
    match fs::read_dir(folder) {
        Ok(mut entries) => ensure!(
            entries.next().is_none(),
            "{} is not empty",
            folder.display()
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => bail!("cannot use {}: {error}", folder.display()),
    }

    let workspace = workspace()?;
    let mut project = Project {
        workspace: &workspace,
        files: BTreeMap::new(),
    };
    let package = project.package_in(&program.crate_dir)?;
    let source = program.source()?;
    let mut dependencies = project.dependencies(package, &source, "")?;
    // A program may use the library of its own crate.
    if library_name(package).is_some_and(|library| mentions(&source, &library)) {
        dependencies.extend([project.copy_library(package, "")?]);
    }
    // The empty table keeps the project out of any workspace that it is made inside.
    let manifest = manifest(name, package, dependencies) + "\n[workspace]\n";
    project.files.insert("Cargo.toml".into(), manifest);
    project.files.insert("src/main.rs".into(), source);
    project
        .files
        .insert(".gitignore".into(), "/target/\n".into());
    // The lock file gives the versions that were tested. Cargo drops the rest from it.
    for file in ["Cargo.lock", "LICENSE"] {
        project
            .files
            .insert(file.into(), fs::read_to_string(root().join(file))?);
    }

    for (file, text) in project.files {
        let path = folder.join(file);
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    println!(
        "Made a project from {name} in {}. Use `cargo run` there.",
        folder.display()
    );
    Ok(())
}

struct Project<'a> {
    workspace: &'a Metadata,
    files: BTreeMap<PathBuf, String>,
}

impl<'a> Project<'a> {
    fn package_in(&self, folder: &Path) -> Result<&'a Package> {
        let manifest = folder.join("Cargo.toml").canonicalize()?;
        let is_it = |package: &&Package| {
            package
                .manifest_path
                .canonicalize()
                .is_ok_and(|path| path == manifest)
        };
        self.workspace
            .packages
            .iter()
            .find(is_it)
            .context("the listing is not in the workspace")
    }

    /// Those of `package`'s dependencies that `source` uses. `to_root` leads
    /// from the manifest that will list them to the project's top folder.
    fn dependencies(&mut self, package: &Package, source: &str, to_root: &str) -> Result<Table> {
        let mut table = Table::new();
        for dependency in &package.dependencies {
            if dependency.kind == DependencyKind::Normal && mentions(source, &dependency.name) {
                table.extend([match &dependency.path {
                    Some(path) => self.copy_library(self.package_in(path.as_ref())?, to_root)?,
                    None => (dependency.name.clone(), from_registry(dependency)),
                }]);
            }
        }
        Ok(table)
    }

    /// Copies one of the book's libraries into the project, and returns the dependency on it.
    fn copy_library(&mut self, package: &Package, to_root: &str) -> Result<(String, Value)> {
        let name = library_name(package)
            .context("a library")?
            .replace('_', "-");
        let src = package
            .manifest_path
            .with_file_name("src")
            .into_std_path_buf();
        let mut source = String::new();
        for file in files_under(&src)?
            .into_iter()
            .filter(|file| !file.starts_with("bin"))
        {
            let text = without_anchors(fs::read_to_string(src.join(&file))?.lines());
            source += &text;
            self.files
                .insert(Path::new(&name).join("src").join(file), text);
        }
        let dependencies = self.dependencies(package, &source, "../")?;
        self.files.insert(
            Path::new(&name).join("Cargo.toml"),
            manifest(&name, package, dependencies),
        );
        let path = format!("{to_root}{name}");
        Ok((name, toml! { path = path }.into()))
    }
}

fn library_name(package: &Package) -> Option<String> {
    package
        .targets
        .iter()
        .find(|target| target.is_lib())
        .map(|target| target.name.clone())
}

fn from_registry(dependency: &Dependency) -> Value {
    let version = dependency
        .req
        .to_string()
        .trim_start_matches('^')
        .to_owned();
    let mut table = toml! { version = (version.clone()) };
    if !dependency.uses_default_features {
        table.insert("default-features".into(), false.into());
    }
    if !dependency.features.is_empty() {
        table.insert("features".into(), dependency.features.clone().into());
    }
    if table.len() == 1 {
        version.into()
    } else {
        table.into()
    }
}

fn manifest(name: &str, like: &Package, dependencies: Table) -> String {
    let lines: String = dependencies
        .iter()
        .map(|(name, value)| format!("{name} = {value}\n"))
        .collect();
    let edition = like.edition.as_str();
    format!(
        "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"{edition}\"\n\n[dependencies]\n{lines}"
    )
}
