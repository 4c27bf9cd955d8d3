use std::path::Path;

fn main() -> std::process::ExitCode {
    // A session drops `CARGO_TARGET_DIR`, and CMake's cargo should reuse what is built.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    // SAFETY: there is no other thread yet.
    unsafe { std::env::set_var("CARGO_BUILD_TARGET_DIR", target) };
    testkit::transcript::main(
        env!("CARGO_MANIFEST_DIR"),
        env!("CARGO_BIN_EXE_port_server"),
    )
}
