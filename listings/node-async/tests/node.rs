//! The project's own tests, here and in a reader's copy.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

const HERE: &str = env!("CARGO_MANIFEST_DIR");

fn succeeds(folder: impl AsRef<Path>, command: &mut Command) {
    let status = command.current_dir(folder).status();
    assert!(status.expect("its program").success(), "{command:?}");
}

#[test]
#[ignore = "calls cargo and Node; run by `cargo xtask test`"]
fn in_node() {
    succeeds(HERE, Command::new("node").args(["build.js", "--locked"]));
    let node = env::var_os("TEST_NODE").unwrap_or("node".into());
    succeeds(HERE, Command::new(node).arg("test/addon.test.js"));
}

#[test]
#[ignore = "builds the libraries again; run by `cargo xtask test sweeps`"]
fn a_copy_passes_npm_test() {
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("my add-on");
    let mut new = Command::new(env!("CARGO"));
    new.args(["xtask", "new", "node_async"]).arg(&copy);
    succeeds(format!("{HERE}/../.."), &mut new);

    // With our profile and target folder, cargo need not build bindgen and napi-rs again.
    let manifest = include_str!("../Cargo.toml");
    let profile = &manifest[manifest.find("[profile.dev]").unwrap()..];
    fs::create_dir(copy.join(".cargo")).unwrap();
    fs::write(copy.join(".cargo/config.toml"), profile).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut npm = Command::new("npm");
    npm.args(["test", "--no-update-notifier"]);
    succeeds(&copy, npm.env("CARGO_TARGET_DIR", target));
}
