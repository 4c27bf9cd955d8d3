//! The checkout: its files, and running other programs from its root.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_metadata::{Metadata, MetadataCommand};
use walkdir::WalkDir;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .ancestors()
        .nth(2)
        .expect("xtask is in tools/xtask")
}

/// The workspace's own packages, and its target folder.
pub fn workspace() -> Result<Metadata> {
    Ok(MetadataCommand::new()
        .manifest_path(root().join("Cargo.toml"))
        .no_deps()
        .exec()?)
}

/// Where a `package` from conda-forge goes: beside the profile's folder that holds xtask itself.
pub fn installed(package: &str) -> PathBuf {
    let xtask = env::current_exe().expect("xtask's own path");
    let target = xtask.ancestors().nth(2).expect("a target folder");
    target.join("conda").join(package)
}

/// PATH, after the Node and the Neovim that were installed here, if any.
pub fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    let bins = ["nodejs", "nvim"].map(|package| installed(package).join("bin"));
    let ours = bins.into_iter().filter(|bin| bin.is_dir());
    env::join_paths(ours.chain(env::split_paths(&path))).unwrap_or(path)
}

pub fn command(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.current_dir(root()).env("PATH", search_path());
    command
}

pub fn cargo() -> Command {
    command(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()))
}

/// Runs `command`, and fails unless it succeeds.
pub fn run(command: &mut Command) -> Result<()> {
    let words = [command.get_program()]
        .into_iter()
        .chain(command.get_args());
    let line = words
        .map(OsStr::to_string_lossy)
        .collect::<Vec<_>>()
        .join(" ");
    let status = command
        .status()
        .with_context(|| format!("cannot run `{line}`"))?;
    ensure!(status.success(), "`{line}` failed ({status})");
    Ok(())
}

/// The files in `folder` and below, relative to it, without build output.
pub fn files_under(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in WalkDir::new(folder)
        .into_iter()
        .filter_entry(|entry| entry.file_name() != "target")
    {
        let entry = entry?;
        if entry.file_type().is_file() {
            files.push(entry.path().strip_prefix(folder)?.to_owned());
        }
    }
    Ok(files)
}
