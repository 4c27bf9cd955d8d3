//! Listings in a workspace of their own, which skeptic and the root's `cargo test` never build.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use toml::{Table, Value};

use crate::{archive, read};

/// A folder of `listings/` whose manifest has a `[workspace]`.
#[derive(Clone, Debug)]
pub struct Project {
    /// The name of its folder.
    pub name: String,
    pub folder: PathBuf,
    /// Its `[package.metadata]`.
    metadata: Table,
}

impl Project {
    /// `None` for any other folder.
    pub fn at(folder: &Path) -> Result<Option<Self>> {
        let path = folder.join("Cargo.toml");
        if !path.exists() {
            return Ok(None);
        }
        let text = read(&path)?;
        if !text.lines().any(|line| line.trim() == "[workspace]") {
            return Ok(None);
        }
        let manifest: Table = text.parse().with_context(|| path.display().to_string())?;
        let metadata = manifest.get("package").and_then(|it| it.get("metadata"));
        let name = folder.file_name().context("a folder's name")?;
        Ok(Some(Self {
            name: name.to_string_lossy().into_owned(),
            folder: folder.to_owned(),
            metadata: (metadata.and_then(Value::as_table).cloned()).unwrap_or_default(),
        }))
    }

    pub fn manifest(&self) -> PathBuf {
        self.folder.join("Cargo.toml")
    }

    /// The folder in `src/` that it belongs to.
    pub fn chapter(&self) -> &str {
        let chapter = self.metadata.get("chapter").and_then(Value::as_str);
        chapter.unwrap_or(&self.name)
    }

    /// Its source files, relative to its folder.
    pub fn files(&self) -> Result<Vec<String>> {
        let prefix = format!("listings/{}/", self.name);
        let files = archive::project_files(&self.folder.join("../.."))?;
        let inside = files.iter().filter_map(|file| file.strip_prefix(&prefix));
        Ok(inside.map(str::to_owned).collect())
    }

    /// Fails unless the manifest names a test that builds and runs `file`.
    pub(crate) fn ensure_tested(&self, file: &str) -> Result<()> {
        let test = self.metadata.get("tested-by").and_then(|all| all.get(file));
        let test = test.and_then(Value::as_str).with_context(|| {
            format!(
                "no test covers {file}: add `\"{file}\" = \"TEST\"` under [package.metadata.tested-by] in listings/{}/Cargo.toml",
                self.name
            )
        })?;
        ensure!(
            self.folder.join(format!("tests/{test}.rs")).is_file(),
            "no test covers {file}: listings/{}/tests/{test}.rs does not exist",
            self.name
        );
        Ok(())
    }
}
