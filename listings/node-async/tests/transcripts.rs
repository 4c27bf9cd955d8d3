use std::process::{Command, ExitCode};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let mut build = Command::new("node");
    build.args(["build.js", "--locked"]).current_dir(FOLDER);
    assert!(build.status().expect("node on PATH").success());
    // The transcripts call no program of ours, only Node.
    testkit::transcript::main(FOLDER, "")
}
