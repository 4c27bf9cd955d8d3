//! Turns the host's `uv.h` into Rust. Nothing here tells cargo to link a library.

use std::env;
use std::error::Error;
use std::path::PathBuf;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-env-changed=HOST_UV_INCLUDE");
    let folder = env::var_os("HOST_UV_INCLUDE")
        .map(PathBuf::from)
        .ok_or("set HOST_UV_INCLUDE to the full path of the folder that holds the host's uv.h")?;
    // ANCHOR: generate
    bindgen::builder()
        .header(folder.join("uv.h").to_string_lossy())
        .clang_arg(format!("-I{}", folder.display()))
        .allowlist_item("(uv|UV|AF|NI)_.+")
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("bindings.rs"))?;
    // ANCHOR_END: generate
    Ok(())
}
