//! With no harness, this test needs a `main` on every system.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
use linux::run_all as main;

#[cfg(not(target_os = "linux"))]
fn main() {
    println!("ignored, Linux only: these tests follow libuv's `posix_spawn` there");
}
