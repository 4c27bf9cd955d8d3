//! `cargo xtask new`: a stand-alone Cargo project from a listing.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use preprocessor::{Book, Dependency, Project, dependency_lines, without_anchors};
use toml::{Table, Value};

use crate::folder::{entries, write_new};
use crate::shell::{files_under, root};

/// In the manifest of a workspace of its own, this line starts what a copy leaves out.
const BOOK_ONLY: &str = "# For the book only.";

/// The crate with which a project patches `libuv-sys2`, to use its host's libuv.
const HOST_LIBUV: &str = "safe-uv/host";

pub fn create(name: &str, folder: &Path) -> Result<()> {
    let book = Book::new(root());
    let mut copy = NewProject {
        book: &book,
        files: BTreeMap::from([
            (".gitignore".into(), "/target/\n".into()),
            (
                "LICENSE".into(),
                fs::read_to_string(root().join("LICENSE"))?,
            ),
        ]),
    };
    let is_named = |project: &&Project| project.name == name.replace('_', "-");
    let advice = match book.projects()?.iter().find(is_named) {
        Some(project) => copy.add_project(project).map(|()| "")?,
        None => copy.add_program(name).map(|()| " Use `cargo run` there.")?,
    };
    let shown = folder.display();
    ensure!(entries(folder)?.is_empty(), "{shown} is not empty");
    for (file, text) in copy.files {
        let is_new = write_new(&folder.join(file), &text)?;
        ensure!(is_new, "something else is writing to {shown}");
    }
    println!("Made a project from {name} in {shown}.{advice}");
    Ok(())
}

struct NewProject<'a> {
    book: &'a Book,
    files: BTreeMap<PathBuf, String>,
}

impl NewProject<'_> {
    fn add_program(&mut self, name: &str) -> Result<()> {
        let program = self.book.program(name)?;
        let manifest = self.manifest(name, self.book.dependencies_of(&program)?, "")?;
        // The empty table keeps the project out of any workspace that it is made inside.
        let manifest = manifest + "\n[workspace]\n";
        self.files.insert("Cargo.toml".into(), manifest);
        self.files
            .insert("src/main.rs".into(), program.standalone()?);
        // The lock file gives the versions that were tested. Cargo drops the rest from it.
        let workspace = program.project()?.map_or(root().into(), |it| it.folder);
        let lock = fs::read_to_string(workspace.join("Cargo.lock"))?;
        self.files.insert("Cargo.lock".into(), lock);
        Ok(())
    }

    /// A whole workspace without its tests, and the book's libraries that its manifest names.
    fn add_project(&mut self, project: &Project) -> Result<()> {
        for file in project.files()? {
            if !file.starts_with("tests/") {
                let text = fs::read_to_string(project.folder.join(&file))
                    .with_context(|| format!("cannot read {file}"))?;
                self.files
                    .insert(file.into(), without_anchors(text.lines()));
            }
        }
        let text = fs::read_to_string(project.manifest())?;
        let kept = without_anchors(text.lines().take_while(|line| *line != BOOK_ONLY));
        let mut manifest = kept.trim_end().to_owned() + "\n";
        let table: Table = manifest.parse()?;
        let dependencies = table.get("dependencies").and_then(Value::as_table);
        for (name, entry) in dependencies.into_iter().flatten() {
            let path = entry.get("path").and_then(Value::as_str);
            if let Some(path) = path.filter(|path| path.starts_with("../")) {
                self.copy_library(name, &project.folder.join(path).canonicalize()?)?;
                manifest = manifest.replace(&format!("\"{path}\""), &format!("\"{name}\""));
            }
        }
        if manifest.contains(&format!("\"../{HOST_LIBUV}\"")) {
            let folder = root().join("listings").join(HOST_LIBUV);
            for file in ["Cargo.toml", "build.rs", "src/lib.rs"] {
                let text = without_anchors(fs::read_to_string(folder.join(file))?.lines());
                self.files.insert(Path::new(HOST_LIBUV).join(file), text);
            }
            manifest = manifest.replace(&format!("../{HOST_LIBUV}"), HOST_LIBUV);
        }
        self.files.insert("Cargo.toml".into(), manifest);
        Ok(())
    }

    /// A package's manifest. The libraries among its dependencies are copied too.
    /// `to_root` leads from the manifest to the project's top folder.
    fn manifest(
        &mut self,
        name: &str,
        mut dependencies: BTreeMap<String, Dependency>,
        to_root: &str,
    ) -> Result<String> {
        // A library's macros and examples may name the library itself.
        dependencies.remove(name);
        let lines = dependency_lines(dependencies, |library, folder| {
            self.copy_library(library, folder)?;
            Ok(format!("{to_root}{library}"))
        })?;
        Ok(format!(
            "[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2024\"\n\n[dependencies]\n{lines}"
        ))
    }

    fn copy_library(&mut self, name: &str, folder: &Path) -> Result<()> {
        let src = folder.join("src");
        let mut source = String::new();
        for file in files_under(&src)? {
            if !file.starts_with("bin") {
                let text = without_anchors(fs::read_to_string(src.join(&file))?.lines());
                source += &text;
                self.files
                    .insert(Path::new(name).join("src").join(file), text);
            }
        }
        let manifest = self.manifest(name, self.book.dependencies(folder, &source)?, "../")?;
        self.files
            .insert(Path::new(name).join("Cargo.toml"), manifest);
        Ok(())
    }
}
