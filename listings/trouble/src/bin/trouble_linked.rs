//! Calls libuv through a declaration of its own, in place of the bindings.

// ANCHOR: link
use libuv_sys2 as _;

unsafe extern "C" {
    safe fn uv_hrtime() -> u64;
}
// ANCHOR_END: link

fn main() {
    println!("libuv's clock is running: {}", uv_hrtime() > 0);
}
