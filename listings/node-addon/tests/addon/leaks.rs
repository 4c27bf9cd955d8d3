//! Node under valgrind, while its Workers are terminated.

use std::process::{Command, Stdio};
use std::time::Duration;

use testkit::{Run, valgrind};

#[test]
#[ignore = "runs valgrind itself; run by `cargo xtask test sweeps`"]
fn terminated_workers_lose_no_memory() {
    let here = env!("CARGO_MANIFEST_DIR");
    let mut build = Command::new("node");
    let built = build.args(["build.js", "--locked"]).current_dir(here);
    assert!(built.status().expect("node on PATH").success());

    let scratch = tempfile::tempdir().unwrap();
    let mut node = Command::new(valgrind::COMMAND[0]);
    node.args(&valgrind::COMMAND[1..])
        // Node itself leaves much allocated at exit, but loses nothing.
        .args([
            "--errors-for-leak-kinds=definite",
            "--show-leak-kinds=definite",
        ])
        // Node unloads an add-on with its last Worker.
        .arg("--keep-debuginfo=yes")
        // V8 scans the stack for pointers, and so reads slots that were never written.
        .arg("--undef-value-errors=no")
        .args(["node", &format!("{here}/test/scenarios.js"), "workers", "2"]);
    node.stdout(Stdio::piped()).stderr(Stdio::piped());
    let node = node.current_dir(&scratch).start();
    let output = node.with_limit(Duration::from_secs(600)).wait().success();
    assert!(output.starts_with("2 Workers answered"), "{output}");
}
