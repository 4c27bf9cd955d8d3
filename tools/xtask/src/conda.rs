//! Tools from conda-forge, for a system whose own packages are too old.

use anyhow::Result;

use crate::shell::{command, installed, run};

pub fn is_available() -> bool {
    which::which("micromamba").is_ok()
}

/// Installs `package`, in a `version` such as `=22`.
pub fn install(package: &str, version: &str, options: &[&str]) -> Result<()> {
    run(command("micromamba")
        .args(["create", "--quiet", "--yes", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(installed(package))
        .arg(format!("{package}{version}"))
        .args(options))
}
