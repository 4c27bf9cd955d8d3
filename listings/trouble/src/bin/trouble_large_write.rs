//! Finds the limit on the size of one file write.
//!
//! Unix only: it writes to `/dev/null`.

use std::fs::File;
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::ptr::null_mut;

use libuv_sys2::{uv_buf_init, uv_fs_req_cleanup, uv_fs_t, uv_fs_write};

fn main() {
    let file = File::create("/dev/null").unwrap();
    let fd = file.as_raw_fd();
    let mut mebibyte = vec![0_u8; 1 << 20];
    for count in [2047, 2048] {
        // SAFETY: with no callback, the call has finished with the request and the bytes when
        // it returns, and needs no loop.
        unsafe {
            // ANCHOR: core
            let list = vec![uv_buf_init(mebibyte.as_mut_ptr().cast(), 1 << 20); count as usize];
            let mut request = zeroed::<uv_fs_t>();
            let result = uv_fs_write(null_mut(), &mut request, fd, list.as_ptr(), count, -1, None);
            // ANCHOR_END: core
            uv_fs_req_cleanup(&mut request);
            println!("uv_fs_write of {count} MiB: {result}");
        }
    }
}
