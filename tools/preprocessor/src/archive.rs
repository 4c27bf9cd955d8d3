//! The book's source as a zip file, which the site offers for download.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{self, Command};

use anyhow::{Context, Result, ensure};
use flate2::Compression;
use flate2::write::DeflateEncoder;
use rawzip::time::UtcDateTime;
use rawzip::{CompressionMethod, DataDescriptorOutput, ZipArchive, ZipArchiveWriter};

/// The archive's name without `.zip`, and the one folder in it.
pub const SOURCE: &str = "libuv-from-rust-source";

/// The date of every file, 1 January 2000, so that the same source gives the same archive.
const DATE: i64 = 946_684_800;

// What counts as the project where there is no git to ask.
const TOP_FOLDERS: &str = ".ci .github listings src tests theme tools";
const TOP_FILES: &str = ".cargo/config.toml .cargo/windows.toml .gitattributes .gitignore CHANGELOG.md \
                         CONTRIBUTING.md Cargo.lock Cargo.toml LICENSE README.md book.toml build.rs";
const SKIPPED_FOLDERS: &str = "my-exercises node_modules target wip";
/// A build writes this beside the pages.
const SEARCH: &str = "src/search-the-book.js";
/// A file's extension, or its name if it has none.
const KINDS: &str = "gitignore LICENSE c cjs cmake console cpp css h hbs js json lock lua md mjs png \
                     rs run sh stderr supp svg table toml txt yml rustc-for-windows under-valgrind under-wine wine";

/// Brings the archive in `folder` up to date with the project in `root`.
///
/// An archive that is up to date is not touched, and only changed files are compressed again.
pub fn pack_source(root: &Path, folder: &Path) -> Result<()> {
    let path = folder.join(format!("{SOURCE}.zip"));
    let before = fs::read(&path).unwrap_or_default();
    // An archive that is absent or damaged has nothing to reuse.
    let old = compressed_files(&before).unwrap_or_default();
    let mut archive = ZipArchiveWriter::new(Vec::new());
    for file in project_files(root)? {
        let bytes = fs::read(root.join(&file)).with_context(|| format!("cannot read {file}"))?;
        let name = format!("{SOURCE}/{file}");
        let crc = rawzip::crc32(&bytes);
        // Windows keeps no modes, so a script is known by its first line.
        let is_script = bytes.starts_with(b"#!/");
        let (mut entry, _) = archive
            .new_file(name.as_str())
            .compression_method(CompressionMethod::DEFLATE)
            .last_modified(UtcDateTime::from_unix(DATE))
            .unix_permissions(if is_script { 0o100755 } else { 0o100644 })
            .start()?;
        if let Some(compressed) = old.get(&(name.into_bytes(), crc)) {
            entry.write_all(compressed)?;
        } else {
            let mut encoder = DeflateEncoder::new(&mut entry, Compression::default());
            encoder.write_all(&bytes)?;
            encoder.finish()?;
        }
        entry.finish(DataDescriptorOutput::new(crc, bytes.len() as u64))?;
    }
    let after = archive.finish()?;
    if after != before {
        // Another build may be copying the old one.
        let draft = path.with_extension(format!("zip.{}", process::id()));
        fs::write(&draft, after)
            .and_then(|()| fs::rename(&draft, &path))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

/// A file's name in the archive, and the checksum of its content.
type Version = (Vec<u8>, u32);

fn compressed_files(zip: &[u8]) -> Result<HashMap<Version, Vec<u8>>> {
    let archive = ZipArchive::from_slice(zip)?;
    let mut files = HashMap::new();
    let mut entries = archive.entries();
    while let Some(entry) = entries.next_entry()? {
        let version = (entry.file_path().as_bytes().to_vec(), entry.crc32());
        files.insert(
            version,
            archive.get_entry(entry.wayfinder())?.data().to_vec(),
        );
    }
    Ok(files)
}

/// Paths from `root`, in order, with `/` between their parts.
pub fn project_files(root: &Path) -> Result<Vec<String>> {
    let mut files = Vec::new();
    if root.join(".git").exists() {
        files = tracked(root)?;
    } else {
        files.extend(TOP_FILES.split(' ').map(str::to_owned));
        for folder in TOP_FOLDERS.split(' ') {
            if root.join(folder).is_dir() {
                walk(root, folder, &mut files)?;
            }
        }
    }
    files.retain(|file| root.join(file).is_file());
    files.sort();
    // git lists a file more than once during a merge.
    files.dedup();
    Ok(files)
}

fn tracked(root: &Path) -> Result<Vec<String>> {
    let output = Command::new("git")
        .args(["ls-files", "-z"])
        .current_dir(root)
        .output()
        .context("cannot run git, to list the files of the source archive")?;
    ensure!(
        output.status.success(),
        "git cannot list the files of the source archive: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    let names = String::from_utf8(output.stdout)?;
    Ok(names.split_terminator('\0').map(str::to_owned).collect())
}

fn walk(root: &Path, folder: &str, files: &mut Vec<String>) -> Result<()> {
    let is_in = |list: &str, word: &str| list.split(' ').any(|listed| listed == word);
    for entry in fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if name.starts_with('.') && name != ".gitignore" || is_in(SKIPPED_FOLDERS, &name) {
            continue;
        }
        let path = format!("{folder}/{name}");
        if entry.file_type()?.is_dir() {
            walk(root, &path, files)?;
        } else if is_in(KINDS, name.rsplit('.').next().unwrap_or(&name)) && path != SEARCH {
            files.push(path);
        }
    }
    Ok(())
}
