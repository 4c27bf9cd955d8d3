use std::process::{Command, ExitCode};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    // Apart, since napi-rs's features would make cargo build our other dependencies again.
    for package in ["node-addon", "napi-rs"] {
        let mut build = Command::new("node");
        build.args(["build.js", "--locked", "--package", package]);
        let status = build.current_dir(FOLDER).status();
        assert!(status.expect("node on PATH").success());
    }
    // The transcripts call no program of ours, only Node.
    testkit::transcript::main(FOLDER, "")
}
