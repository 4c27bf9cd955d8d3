//! Programs that must not compile, on whichever compiler a reader has.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use regex_lite::Regex;

/// The compiler whose words the `.stderr` files hold. It had no `rust-src`, which adds to them.
const RECORDED_WITH: &str = "rustc 1.95.";

/// Runs `trybuild` on `tests/compile-fail/*.rs`, as the only test of its program.
/// Another compiler than the recorded one has to give only the same error codes.
pub fn check(trybuild: fn()) {
    if env::var_os("LISTINGS_TRYBUILD").is_some() || is_the_recorded_compiler() {
        return trybuild();
    }
    // trybuild only prints its findings, so it runs in a child.
    let mut child = Command::new(env::current_exe().unwrap());
    child.envs([("LISTINGS_TRYBUILD", "1"), ("NO_COLOR", "1")]);
    let output = child.arg("--nocapture").output().unwrap();
    let report = String::from_utf8_lossy(&output.stderr);
    for entry in fs::read_dir("tests/compile-fail").unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|extension| extension == "rs") {
            let recorded = fs::read_to_string(path.with_extension("stderr")).unwrap();
            let name = path.file_name().unwrap().to_str().unwrap();
            assert!(
                fails_alike(&report, name, &recorded),
                "{name} does not fail with the recorded error code:\n{report}"
            );
        }
    }
    // Unlike `eprintln!`, this shows when the test passes.
    let note = "compared error codes only: the wording is that of";
    let _ = writeln!(io::stderr(), "{note} {RECORDED_WITH}x without rust-src");
}

fn is_the_recorded_compiler() -> bool {
    let ask = |question| {
        let rustc = env::var_os("RUSTC").unwrap_or("rustc".into());
        let output = Command::new(rustc).arg(question).output().expect("rustc");
        String::from_utf8(output.stdout).unwrap()
    };
    let source = Path::new(ask("--print=sysroot").trim()).join("lib/rustlib/src");
    ask("--version").starts_with(RECORDED_WITH) && !source.exists()
}

/// Whether trybuild's `report` shows that the case `name` got the errors in `recorded`.
fn fails_alike(report: &str, name: &str, recorded: &str) -> bool {
    let heading = format!("{name} ... ");
    let mut cases = report.split("\ntest ");
    let Some((_, verdict)) = cases.find_map(|case| case.split_once(&heading)) else {
        return false;
    };
    match verdict.split_once("ACTUAL OUTPUT:") {
        Some((_, actual)) => codes(actual) == codes(recorded),
        None => verdict.starts_with("ok"),
    }
}

fn codes(errors: &str) -> BTreeSet<&str> {
    let code = Regex::new(r"(?m)^error(\[E\d+\])?:").unwrap();
    code.find_iter(errors).map(|found| found.as_str()).collect()
}
