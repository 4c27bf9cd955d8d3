//! Scripts that fail, and scripts as editors save them.

use std::fs;

use testkit::{Finished, Run, command};

use crate::RUNTIME;

fn run(script: &str) -> Finished {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("script.js");
    fs::write(&file, script).unwrap();
    command(RUNTIME).arg(file).run()
}

#[test]
fn an_error_prints_its_stack_and_ends_the_run_with_callbacks_pending() {
    let pending = "setInterval(() => {}, 1); require('net').createServer().listen(0);";
    for script in [
        "fail()",
        "setTimeout(fail)",
        "setImmediate(fail)",
        "process.nextTick(fail)",
        "queueMicrotask(fail)",
        "Promise.resolve().then(fail)",
        "require('fs').readFile(__filename, fail)",
        "process.on('exit', fail); process.exit(0)",
    ] {
        let fail = "function fail() { throw new Error('boom') }";
        let message = run(&format!("{pending}\n{fail}\n{script}")).failure(1);
        assert!(message.starts_with("Uncaught Error: boom"), "{message}");
        assert!(message.contains("script.js:2:"), "{message}");
    }
}

#[test]
fn an_exit_listener_that_throws_fails_the_run() {
    let message = run("process.on('exit', () => { throw new Error('boom') })").failure(1);
    assert!(message.contains("boom"), "{message}");
}

#[test]
fn a_syntax_error_and_a_missing_file_are_named() {
    let message = run("\nlet = = 1").failure(1);
    assert!(message.contains("SyntaxError") && message.contains("script.js:2"));
    let message = command(RUNTIME).arg("missing.js").run().failure(1);
    assert!(message.contains("Cannot find module 'missing.js'"));
    assert!(command(RUNTIME).run().failure(2).starts_with("usage:"));
}

#[test]
fn a_bom_a_hash_bang_and_crlf_change_nothing() {
    for start in ["\u{feff}", "#!/bin/node\r\n", "\u{feff}#!/bin/node\r\n"] {
        let script = format!("{start}console.log(`a\r\nb`)\r\n// the end");
        assert_eq!(run(&script).success(), "a\nb\n");
    }
}
