//! How the bindings spell libuv's constants and types.

use std::any::type_name_of_val;
use std::ffi::c_int;
use std::mem::zeroed;

// ANCHOR: import
use libuv_sys2::{
    UV_FS_O_NOATIME, UV_FS_O_RDONLY, sockaddr_in, uv_errno_t_UV_EOF as UV_EOF, uv_ip4_addr,
};

fn describe(bytes_read: c_int) -> &'static str {
    match bytes_read {
        UV_EOF => "end of file",
        _ => "data",
    }
}
// ANCHOR_END: import

// ANCHOR: main
fn main() {
    println!("512 is {}, -4095 is {}", describe(512), describe(-4095));
    println!("UV_FS_O_RDONLY is a {}", type_name_of_val(&UV_FS_O_RDONLY));
    println!("UV_FS_O_NOATIME is {UV_FS_O_NOATIME}");

    // SAFETY: zero is a valid address, and the text is a C string.
    let address = unsafe {
        let mut address = zeroed::<sockaddr_in>();
        let status = uv_ip4_addr(c"127.0.0.1".as_ptr(), 8080, &mut address);
        assert_eq!(status, 0);
        address
    };
    println!("port {}", u16::from_be(address.sin_port));
}
// ANCHOR_END: main
