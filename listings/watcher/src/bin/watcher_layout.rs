//! Where a watcher's private fields are.
//!
//! Unix only: Windows gives a watcher other private fields.

use std::mem::offset_of;

use libuv_sys2::{uv_check_t, uv_handle_t, uv_idle_t, uv_prepare_t};

// ANCHOR: main
fn main() {
    let row = |name: &str, callback: usize, queue: usize, size: usize| {
        println!("{name:12}  callback at {callback}, queue at {queue}, {size} bytes");
    };
    println!("uv_handle_t   {} bytes", size_of::<uv_handle_t>());
    row(
        "uv_prepare_t",
        offset_of!(uv_prepare_t, prepare_cb),
        offset_of!(uv_prepare_t, queue),
        size_of::<uv_prepare_t>(),
    );
    row(
        "uv_check_t",
        offset_of!(uv_check_t, check_cb),
        offset_of!(uv_check_t, queue),
        size_of::<uv_check_t>(),
    );
    row(
        "uv_idle_t",
        offset_of!(uv_idle_t, idle_cb),
        offset_of!(uv_idle_t, queue),
        size_of::<uv_idle_t>(),
    );
}
// ANCHOR_END: main
