//! Tools from conda-forge, for a system whose own packages are too old.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;

use crate::shell::{command, run};

/// Where `package` is installed: beside the profile's folder that holds xtask itself.
pub fn prefix(package: &str) -> PathBuf {
    let xtask = env::current_exe().expect("xtask's own path");
    let target = xtask.ancestors().nth(2).expect("a target folder");
    target.join("conda").join(package)
}

/// PATH, after the Node that was installed here, if there is one.
pub fn search_path() -> OsString {
    let path = env::var_os("PATH").unwrap_or_default();
    let ours = Some(prefix("nodejs").join("bin")).filter(|bin| bin.is_dir());
    env::join_paths(ours.into_iter().chain(env::split_paths(&path))).unwrap_or(path)
}

pub fn is_available() -> bool {
    which::which("micromamba").is_ok()
}

/// Installs `package`, in a `version` such as `=22`.
pub fn install(package: &str, version: &str, options: &[&str]) -> Result<()> {
    run(command("micromamba")
        .args(["create", "--quiet", "--yes", "--override-channels"])
        .args(["--channel", "conda-forge", "--prefix"])
        .arg(prefix(package))
        .arg(format!("{package}{version}"))
        .args(options))
}
