//! Writing into a folder that the reader names, without harming what is there.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// What `folder` holds, which is nothing if it has yet to be made.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let shown = folder.display();
    // `mine/missing/..` is not found now, but would be `mine` once `missing` was made.
    let leads_back = |path: &Path| path.ends_with("..") && !path.exists();
    ensure!(
        !folder.ancestors().any(leads_back),
        "cannot use {shown}: its `..` follows a folder that does not exist"
    );
    match fs::read_dir(folder) {
        Ok(entries) => entries.map(|entry| Ok(entry?.path())).collect(),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => bail!("cannot use {shown}: {error}"),
    }
}

/// Writes a file unless it exists, and says whether it did.
pub fn write_new(path: &Path, text: &str) -> Result<bool> {
    let created = fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| {
        match File::create_new(path) {
            Ok(mut file) => file.write_all(text.as_bytes()).map(|()| true),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error),
        }
    });
    created.with_context(|| format!("cannot write {}", path.display()))
}
