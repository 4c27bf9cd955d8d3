fn main() -> std::process::ExitCode {
    js_runtime::main(&[])
}
