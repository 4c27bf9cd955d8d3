use std::process::{Command, ExitCode};

const FOLDER: &str = env!("CARGO_MANIFEST_DIR");

fn main() -> ExitCode {
    let mut build = Command::new("nvim");
    build
        .args(["-l", "build.lua", "--locked"])
        .current_dir(FOLDER);
    let status = build
        .status()
        .expect("nvim on PATH: `cargo xtask test nvim` installs it");
    assert!(status.success());
    // The transcripts call no program of ours, only Neovim.
    testkit::transcript::main(FOLDER, "")
}
