//! libuv's error codes as `io::Error`.

use std::mem::zeroed;

use libuv_sys2::{uv_chdir, uv_errno_t_UV_EOF as UV_EOF, uv_ip4_addr};
use support::{check, uv_error};

// ANCHOR: main
fn main() {
    // SAFETY: the argument is a C string.
    let error = check(unsafe { uv_chdir(c"no such folder".as_ptr()) }).unwrap_err();
    println!("uv_chdir: {error} ({:?})", error.kind());

    // SAFETY: the arguments are a C string and room for one address.
    let error = check(unsafe { uv_ip4_addr(c"1.2.3".as_ptr(), 80, &mut zeroed()) }).unwrap_err();
    println!("uv_ip4_addr: {error} ({:?})", error.kind());

    println!("UV_EOF is {UV_EOF}: {}", uv_error(UV_EOF));
}
// ANCHOR_END: main
