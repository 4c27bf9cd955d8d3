//! Each solution passes its checks, and each starter fails its first without hanging.

use std::process::{Command, Stdio};

use testkit::{Run, command, time_limit};

const PROGRAM: &str = env!("CARGO_BIN_EXE_exercise_check");

fn solution_passes(name: &str, checks: usize) {
    let output = command(PROGRAM)
        .args(["solution", name])
        .env("EXERCISE_SECONDS", time_limit().as_secs().to_string())
        .run()
        .success();
    assert_eq!(output.matches("ok      ").count(), checks, "{output}");
}

fn starter_fails(name: &str, cause: &str) {
    // A failed check frees nothing, so this stays out of valgrind.
    let finished = Command::new(PROGRAM)
        .args(["starter", name])
        .env("EXERCISE_SECONDS", time_limit().as_secs().to_string())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .run();
    assert_eq!(finished.stdout, b"");
    let report = finished.failure(1);
    assert!(
        report.contains(cause) && !report.contains("Hang"),
        "{report}"
    );
}

macro_rules! exercises {
    ($($name:ident: $checks:literal, $cause:literal;)+) => {$(
        mod $name {
            #[test]
            fn the_solution_passes() {
                super::solution_passes(stringify!($name), $checks);
            }

            #[test]
            fn the_starter_fails() {
                super::starter_fails(stringify!($name), $cause);
            }
        }
    )+};
}

exercises! {
    count: 2, "never closed: timer (not active)";
    alarm: 3, "should ring 3 times";
    teardown: 6, "handles on the loop: timer (active)";
    batch: 4, r#"[["a"], ["b"], ["c"]]"#;
    throttle: 5, "began only";
    map: 4, "`work` ran on the loop's thread";
    progress: 4, "should be given [50], but was given []";
    tail: 5, r#""two\nthree\n""#;
    chat: 6, "the server closed the connection";
    wrapper: 7, "should be called 3 times";
    executor: 5, "should give Some(7)";
}
