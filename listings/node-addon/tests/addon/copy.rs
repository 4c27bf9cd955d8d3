//! What a reader does: copy the project out, and run `npm test` in it.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

fn succeeds(command: &mut Command) -> String {
    let output = command.output().expect("its program on PATH");
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command:?}:\n{text}");
    text
}

#[test]
#[ignore = "calls cargo and npm; run by `cargo xtask test`"]
fn a_copy_passes_npm_test() {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let scratch = tempfile::tempdir().unwrap();
    let copy = scratch.path().join("my add-on");
    let mut new = Command::new(env!("CARGO"));
    new.args(["xtask", "new", "node_addon"]).arg(&copy);
    succeeds(new.current_dir(here.join("../..")));

    // With our profile and target folder, cargo need not build bindgen again.
    let manifest = fs::read_to_string(here.join("Cargo.toml")).unwrap();
    let profile = &manifest[manifest.find("[profile.dev]").unwrap()..];
    fs::create_dir(scratch.path().join(".cargo")).unwrap();
    fs::write(scratch.path().join(".cargo/config.toml"), profile).unwrap();
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();

    let mut npm = Command::new("npm");
    npm.args(["test", "--no-update-notifier"])
        .current_dir(&copy);
    let report = succeeds(npm.env("CARGO_TARGET_DIR", target));
    assert!(report.contains("Workers run side by side"), "{report}");
}
