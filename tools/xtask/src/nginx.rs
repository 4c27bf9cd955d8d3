//! nginx, which the benchmark compares the file server with.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::shell::{command, run, workspace};

/// The system's nginx, or else Debian's, unpacked under the target folder.
/// Installing that package would also start a server on port 80.
pub fn find_or_unpack() -> Result<PathBuf> {
    let folder = workspace()?.target_directory.join("nginx");
    let find = || {
        which::which("nginx")
            .or_else(|_| which::which("/usr/sbin/nginx"))
            .or_else(|_| which::which(folder.join("usr/sbin/nginx")))
    };
    if let Ok(nginx) = find() {
        return Ok(nginx);
    }
    eprintln!("note: unpacking nginx under the target folder");
    let advice = "`files` needs nginx. Put it on PATH or, on Debian, run `sudo apt-get update`";
    fs::create_dir_all(&folder)?;
    run(command("apt-get")
        .args(["download", "nginx"])
        .current_dir(&folder))
    .context(advice)?;
    for entry in folder.read_dir_utf8()? {
        let package = entry?.into_path();
        if package.extension() == Some("deb") {
            run(command("dpkg-deb")
                .arg("--extract")
                .args([&package, &folder]))?;
            fs::remove_file(package)?;
        }
    }
    find().context(advice)
}
