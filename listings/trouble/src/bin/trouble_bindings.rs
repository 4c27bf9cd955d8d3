//! Compares the size of a struct in the bindings with its size in libuv.

use libuv_sys2::{uv_handle_size, uv_handle_type_UV_TIMER as UV_TIMER, uv_timer_t};

fn main() {
    // SAFETY: it only returns a number.
    let in_c = unsafe { uv_handle_size(UV_TIMER) };
    assert_eq!(size_of::<uv_timer_t>(), in_c, "the bindings are broken");
    println!("Rust and C agree on the size of a timer");
}
