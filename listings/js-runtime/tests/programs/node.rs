//! Each script prints the same, and ends with the same status, as it does in Node.

use std::process::{Command, Stdio};

use testkit::{Run, command};

use crate::{CRATE, RUNTIME};

#[track_caller]
fn assert_like_node(folder: &str, line: &str) {
    let [node, ours] = [Command::new("node"), command(RUNTIME)].map(|mut runtime| {
        runtime.current_dir(format!("{CRATE}/{folder}"));
        runtime.stdout(Stdio::piped()).stderr(Stdio::piped());
        let finished = runtime.args(line.split(' ')).run();
        (finished.stdout, finished.stderr, finished.status.code())
    });
    assert!(!node.0.is_empty(), "{line} prints nothing");
    assert_eq!(ours, node, "{line}");
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn the_scripts_of_chapter_9() {
    for name in [
        "exit",
        "first",
        "immediate",
        "ticks",
        "ticks-between",
        "timers-late",
    ] {
        assert_like_node("../node/js", &format!("{name}.cjs"));
    }
    for line in ["race.cjs slow", "race.cjs io", "timers.cjs"] {
        assert_like_node("../node/js", line);
    }
    // It awaits a hundred thousand times.
    if !testkit::valgrind::enabled() {
        assert_like_node("../node/js", "starve.cjs");
    }
}

#[test]
#[ignore = "needs node; run by cargo xtask test"]
fn scripts_for_each_part() {
    for name in ["timeouts", "immediates", "errors", "exit", "io"] {
        assert_like_node("tests/scripts", &format!("{name}.cjs"));
    }
}
