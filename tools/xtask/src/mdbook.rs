//! Finding, installing and running mdBook.

use std::env::consts::EXE_SUFFIX;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::conda;
use crate::shell::{self, cargo, command, run, workspace};

const PINNED: &str = "0.5.4";

/// The crates in which mdBook spends a build of the book. Optimising only these, and
/// lightly, makes it much quicker to compile and little slower to run.
const OPTIMISED: [&str; 8] = [
    "html5ever",
    "markup5ever",
    "mdbook-html",
    "memchr",
    "pulldown-cmark",
    "serde_json",
    "sha2",
    "tendril",
];

pub fn serve(options: &[OsString]) -> Result<()> {
    run(ready()?.arg("serve").args(options))
}

pub fn build() -> Result<()> {
    crate::site::build(&shell::root().join("book"))
}

/// mdBook's command, once everything that it needs is compiled.
pub fn ready() -> Result<Command> {
    let mdbook = executable()?;
    // mdBook would do this too, but in silence.
    eprintln!("Compiling the preprocessor, which puts the listings into the pages.");
    run(cargo().args(["build", "--package", "preprocessor"]))?;
    Ok(command(mdbook))
}

/// A 0.5 release from PATH, or else one under the target folder: conda-forge's, or compiled.
pub fn executable() -> Result<PathBuf> {
    if let Some(found) = which::which_all("mdbook")?.find(|path| is_suitable(path)) {
        return Ok(found);
    }
    let folder = workspace()?
        .target_directory
        .join("mdbook")
        .into_std_path_buf();
    let installed = folder.join("bin").join(format!("mdbook{EXE_SUFFIX}"));
    if !is_suitable(&installed) {
        let built = shell::installed("mdbook").join("bin/mdbook");
        let fetch = || conda::is_available() && conda::install("mdbook", "=0.5", &[]).is_ok();
        if is_suitable(&built) || (fetch() && is_suitable(&built)) {
            return Ok(built);
        }
        eprintln!(
            "No mdBook 0.5 is on PATH. Compiling {PINNED} into {}.\n\
             This happens once, and takes a few minutes.",
            folder.display()
        );
        let levels =
            OPTIMISED.map(|name| format!("--config=profile.release.package.{name}.opt-level=1"));
        run(cargo()
            .args([
                "install",
                "mdbook",
                "--locked",
                "--force",
                "--version",
                PINNED,
                "--root",
            ])
            .arg(&folder)
            .arg("--config=profile.release.opt-level=0")
            .args(levels))?;
    }
    Ok(installed)
}

fn is_suitable(mdbook: &Path) -> bool {
    let output = Command::new(mdbook).arg("--version").output();
    output.is_ok_and(|output| output.stdout.starts_with(b"mdbook v0.5."))
}
