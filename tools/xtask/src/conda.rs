//! Tools from conda-forge, for a system whose own packages are too old.

use std::path::Path;

use anyhow::Result;

use crate::shell::{command, installed, run};

pub fn is_available() -> bool {
    which::which("micromamba").is_ok()
}

/// Installs `package`, in a `version` such as `=22`.
pub fn install(package: &str, version: &str, options: &[&str]) -> Result<()> {
    install_in(&installed(package), package, version, options)
}

pub fn install_in(folder: &Path, package: &str, version: &str, options: &[&str]) -> Result<()> {
    run(command("micromamba")
        .args(["create", "--quiet", "--yes", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(folder)
        .arg(format!("{package}{version}"))
        .args(options))
}
