//! `cargo xtask new`: a stand-alone Cargo project from a listing.

use std::collections::BTreeMap;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use preprocessor::{Book, dependency_lines, without_anchors};

use crate::shell::{files_under, root};

pub fn create(name: &str, folder: &Path) -> Result<()> {
    let book = Book::new(root());
    let program = book.program(name)?;
    match fs::read_dir(folder) {
        Ok(mut entries) => ensure!(
            entries.next().is_none(),
            "{} is not empty",
            folder.display()
        ),
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => bail!("cannot use {}: {error}", folder.display()),
    }

    let mut project = Project {
        book: &book,
        files: BTreeMap::new(),
    };
    let source = program.source()?;
    let manifest = project.manifest(name, &program.crate_dir, &source, "")?;
    // The empty table keeps the project out of any workspace that it is made inside.
    let manifest = manifest + "\n[workspace]\n";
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
    book: &'a Book,
    files: BTreeMap<PathBuf, String>,
}

impl Project<'_> {
    /// The manifest for `source`, which comes from the package in `folder`. The libraries that it
    /// uses are copied too. `to_root` leads from the manifest to the project's top folder.
    fn manifest(
        &mut self,
        name: &str,
        folder: &Path,
        source: &str,
        to_root: &str,
    ) -> Result<String> {
        let mut dependencies = self.book.dependencies(folder, source)?;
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
        let manifest = self.manifest(name, folder, &source, "../")?;
        self.files
            .insert(Path::new(name).join("Cargo.toml"), manifest);
        Ok(())
    }
}
