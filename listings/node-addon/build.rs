//! Lets the library use functions that only Node has. Linux needs no flag for that.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=NODE_LIB_DIR");
    match env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => println!("cargo::rustc-link-arg=-Wl,-undefined,dynamic_lookup"),
        Ok("windows") => {
            let folder = env::var("NODE_LIB_DIR").expect("NODE_LIB_DIR, the folder of node.lib");
            println!("cargo::rustc-link-arg={folder}\\node.lib");
        }
        _ => {}
    }
}
