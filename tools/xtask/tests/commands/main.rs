//! xtask's commands, run as a reader runs them.

mod exercise;
mod libraries;
mod prerequisites;
mod trace;
mod workspaces;

use std::path::{Path, PathBuf};

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}
