fn main() -> std::process::ExitCode {
    js_runtime::main(&[js_runtime::timers::install])
}
