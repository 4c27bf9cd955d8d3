//! `cargo xtask test old-libuv`: the libraries' tests on the libuv that Node 20 has.

use std::fs;

use anyhow::Result;

use crate::conda;
use crate::prerequisites::{BUILD, PKG_CONFIG, ensure_installed};
use crate::shell::{cargo, installed, root, run, workspace};
use crate::timing::announce;

const VERSION: &str = "=1.46";

/// A workspace of its own, since a patch applies to a whole one.
const MANIFEST: &str = r#"
[workspace]

[package]
name = "old-libuv"
edition = "2024"

[patch.crates-io]
libuv-sys2.path = 'ROOT/listings/safe-uv/host'

[dependencies]
await-uv.path = 'ROOT/listings/await'
fastrand = "2"
futures = { version = "0.3", default-features = false, features = ["async-await", "std"] }
libc = "0.2"
libuv-sys2 = { version = "1", features = ["system"] }
safe-uv.path = 'ROOT/listings/safe-uv'
socket2 = "0.6"
testkit.path = 'ROOT/tools/testkit'

[[test]]
name = "contract"
path = 'ROOT/listings/safe-uv/tests/contract/main.rs'
harness = false

[[test]]
name = "executor"
path = 'ROOT/listings/await/tests/executor/main.rs'
harness = false

[profile.dev]
debug = "line-tables-only"
package."*" = { debug = false, strip = false }
"#;

pub fn test() -> Result<()> {
    if !conda::is_available() {
        eprintln!("NOT CHECKED: libuv {VERSION}, since there is no micromamba to install it");
        return Ok(());
    }
    announce("the libraries on libuv 1.46");
    ensure_installed(&[BUILD, PKG_CONFIG])?;
    let library = installed("libuv").join("lib");
    if !library.is_dir() {
        conda::install("libuv", VERSION, &[])?;
    }
    let target = workspace()?.target_directory;
    let folder = target.join("old-libuv");
    fs::create_dir_all(&folder)?;
    let manifest = MANIFEST.replace("ROOT", &root().to_string_lossy());
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::copy(root().join("Cargo.lock"), folder.join("Cargo.lock"))?;
    run(cargo()
        .args(["test", "--no-fail-fast", "--manifest-path"])
        .arg(folder.join("Cargo.toml"))
        .env("CARGO_TARGET_DIR", target)
        // As in Node, which has turned off the io_uring that this release uses for files.
        .env("UV_USE_IO_URING", "0")
        .env("PKG_CONFIG_PATH", library.join("pkgconfig"))
        .env("LD_LIBRARY_PATH", library))
}
