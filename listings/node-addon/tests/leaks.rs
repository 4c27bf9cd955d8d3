//! Node under valgrind, while its Workers are terminated.

use std::process::{Command, Stdio};

use testkit::{Run, valgrind};

#[test]
fn terminated_workers_lose_no_memory() {
    if !valgrind::enabled() {
        return println!("NOT CHECKED: this belongs to the valgrind pass of `cargo xtask test`");
    }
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
    let output = node.current_dir(&scratch).run().success();
    assert!(output.starts_with("2 Workers answered"), "{output}");
}
