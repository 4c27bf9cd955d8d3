//! The whole site: mdBook's pages, and the libraries' rustdoc.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use preprocessor::{DOCUMENTED, Libuv, RUSTDOC, WITH_RUSTDOC};

use crate::mdbook;
use crate::prerequisites::has_libclang;
use crate::shell::{cargo, files_under, root, run, workspace};

pub fn build(site: &Path) -> Result<()> {
    let mut mdbook = mdbook::ready()?;
    mdbook.args(["build", "--dest-dir"]).arg(site);
    if !has_libclang() {
        eprintln!("note: the site will lack the libraries' manuals, which need libclang");
        return run(&mut mdbook);
    }
    let rustdoc = document()?;
    run(mdbook.env(WITH_RUSTDOC, "1"))?;
    for file in files_under(&rustdoc)? {
        copy(&rustdoc.join(&file), &site.join(RUSTDOC).join(file))?;
    }
    Ok(())
}

/// Returns a folder with the documentation of the libraries, and of nothing else.
fn document() -> Result<PathBuf> {
    let target = workspace()?.target_directory.into_std_path_buf();
    let output = target.join(RUSTDOC);
    let header = Libuv::locate()?.folder().join("include");
    for (name, folder) in DOCUMENTED {
        run(cargo()
            .args(["doc", "--no-deps", "--all-features", "--package", name])
            .arg("--manifest-path")
            .arg(root().join(folder).join("Cargo.toml"))
            .env("CARGO_TARGET_DIR", &output)
            // So that documenting napi-uv needs no Node.
            .env("HOST_UV_INCLUDE", &header)
            // From 1.91, cargo then uses the libuv that it has already compiled.
            .env("CARGO_BUILD_BUILD_DIR", &target))?;
    }
    Ok(output.join("doc"))
}

pub fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().context("a folder")?)?;
    fs::copy(from, to).with_context(|| format!("cannot copy {}", from.display()))?;
    Ok(())
}
