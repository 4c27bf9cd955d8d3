//! Turns the host's `uv.h` into Rust. Only the `system` feature links a library.

use std::env;
use std::error::Error;
use std::path::PathBuf;
use std::process::Command;

const ADVICE: &str = "set HOST_UV_INCLUDE to the full path of the folder with the host's uv.h";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=HOST_UV_INCLUDE");
    let folder = match env::var_os("HOST_UV_INCLUDE") {
        Some(folder) => folder.into(),
        None if cfg!(feature = "node") => headers_of_node()?,
        None if cfg!(feature = "neovim") => headers_of_neovim()?,
        #[cfg(feature = "system")]
        None => pkg_config::get_variable("libuv", "includedir")?.into(),
        #[cfg(not(feature = "system"))]
        None => return Err(ADVICE.into()),
    };
    #[cfg(feature = "system")]
    pkg_config::Config::new()
        .atleast_version("1.46")
        .probe("libuv")?;
    bindgen::builder()
        .header(folder.join("uv.h").to_string_lossy())
        .clang_arg(format!("-I{}", folder.display()))
        .allowlist_item("(uv|UV|AF|NI)_.+")
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("bindings.rs"))?;
    Ok(())
}

fn headers_of_node() -> Result<PathBuf, Box<dyn Error>> {
    // npm sets this to the Node that runs it.
    println!("cargo::rerun-if-env-changed=NODE");
    let output = Command::new(env::var_os("NODE").unwrap_or("node".into()))
        .args(["--print", "path.join(process.execPath, '../../include')"])
        .output()
        .map_err(|error| format!("cannot run node: {error}"))?;
    let include = PathBuf::from(String::from_utf8(output.stdout)?.trim_end());
    // A Node that links a shared libuv uses that library's header.
    let folders = [include.join("node"), include];
    let found = folders.into_iter().find(|it| it.join("uv.h").is_file());
    Ok(found.ok_or(format!("Node's headers are not installed: {ADVICE}"))?)
}

/// Those installed with the Neovim on PATH. Many builds have none, but libuv 1.x has one ABI.
fn headers_of_neovim() -> Result<PathBuf, Box<dyn Error>> {
    let path = env::var_os("PATH").unwrap_or_default();
    let bin = env::split_paths(&path).find(|bin| bin.join("nvim").is_file());
    let own = bin.map(|bin| bin.join("../include"));
    let folders = [own, headers_of_node().ok(), Some("/usr/include".into())];
    let found = folders
        .into_iter()
        .flatten()
        .find(|it| it.join("uv.h").is_file());
    Ok(found.ok_or(format!("libuv's headers are not installed: {ADVICE}"))?)
}
