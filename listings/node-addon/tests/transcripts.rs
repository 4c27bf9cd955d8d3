use std::process::{Command, ExitCode};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let mut build = Command::new("node");
    let built = build.args(["build.js", "--locked"]).current_dir(FOLDER);
    assert!(built.status().expect("node on PATH").success());
    // The transcripts call no program of ours, only Node.
    testkit::transcript::main(FOLDER, "")
}
