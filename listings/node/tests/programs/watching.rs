//! Which of Node's two ways to watch a file needs the pool.
#![cfg(unix)]

use std::process::{Command, Stdio};

use testkit::Run;

/// Blocks the pool, and frees it some time after `fs.watch` has reported. `watchFile`
/// reports a missing file after its first `stat`, so it needs no change to report.
const WATCH_WITH_THE_POOL_BLOCKED: &str = r#"
    const fs = require("node:fs");
    require("node:child_process").execFileSync("mkfifo", ["gate"]);
    fs.writeFileSync("file", "");
    fs.open("gate", "r", () => {});
    fs.watchFile("missing", () => {
        console.log("watchFile");
        fs.unwatchFile("missing");
    });
    const watcher = fs.watch("file", () => {
        console.log("watch");
        watcher.close();
        setTimeout(() => {
            console.log("the pool is freed");
            fs.closeSync(fs.openSync("gate", "w"));
        }, 100);
    });
    fs.appendFileSync("file", "x");
"#;

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn watch_file_waits_for_the_pool_and_watch_does_not() {
    let folder = tempfile::tempdir().unwrap();
    let output = Command::new("node")
        .args(["-e", WATCH_WITH_THE_POOL_BLOCKED])
        .envs([("UV_THREADPOOL_SIZE", "1"), ("UV_USE_IO_URING", "0")])
        .current_dir(folder.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .run()
        .success();
    assert_eq!(output, "watch\nthe pool is freed\nwatchFile\n");
}
