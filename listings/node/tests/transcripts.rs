fn main() -> std::process::ExitCode {
    testkit::transcript::main(
        env!("CARGO_MANIFEST_DIR"),
        env!("CARGO_BIN_EXE_node_immediate"),
    )
}
