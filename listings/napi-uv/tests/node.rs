use std::env;
use std::path::Path;
use std::process::Command;

fn succeeds(command: &mut Command) {
    let status = command.current_dir(env!("CARGO_MANIFEST_DIR")).status();
    assert!(status.expect("its program").success(), "{command:?}");
}

#[test]
#[ignore = "calls cargo and Node; run by `cargo xtask test`"]
fn in_node() {
    succeeds(Command::new(env!("CARGO")).args(["build", "--locked", "--example", "probes"]));
    let file = format!("../debug/examples/libprobes{}", env::consts::DLL_SUFFIX);
    let mut node = Command::new(env::var_os("TEST_NODE").unwrap_or("node".into()));
    node.env("ADDON", Path::new(env!("CARGO_TARGET_TMPDIR")).join(file));
    succeeds(node.arg("tests/failures.test.js"));
}

#[test]
#[ignore = "calls cargo; run by `cargo xtask test sweeps`"]
fn the_manual_is_right() {
    succeeds(Command::new(env!("CARGO")).args(["test", "--locked", "--doc"]));
}
