#![forbid(unsafe_code)]
use js_runtime::{fs, net, timers};

fn main() -> std::process::ExitCode {
    js_runtime::main(&[timers::install, fs::install, net::install])
}
