//! A write that meets an error part of the way reports a count, not the error.
//!
//! Unix only: it provokes the error with Unix's limit on a file's size.

use std::fs::File;
use std::mem::zeroed;
use std::os::fd::AsRawFd;

use libuv_sys2::{uv_fs_req_cleanup, uv_fs_t, uv_fs_write, uv_loop_close, uv_loop_init, uv_loop_t};
use support::{buf_of, survive_size_limit};

fn main() {
    let output = File::create("short.txt").unwrap();
    let file = output.as_raw_fd();
    // SAFETY: zero is a valid value for these structs. Each write is synchronous,
    // only reads `rest`, and is cleaned up before the request is used again.
    unsafe {
        // Files may hold 10 bytes, and a write past that fails instead of killing.
        let mut usual = zeroed();
        assert_eq!(libc::getrlimit(libc::RLIMIT_FSIZE, &mut usual), 0);
        let small = libc::rlimit {
            rlim_cur: 10,
            ..usual
        };
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &small), 0);
        survive_size_limit();

        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));

        let mut results = Vec::new();
        // ANCHOR: write
        let mut rest = &b"0123456789abcdef"[..];
        while !rest.is_empty() {
            let buffers = [buf_of(rest)];
            let result = uv_fs_write(event_loop, request, file, buffers.as_ptr(), 1, -1, None);
            uv_fs_req_cleanup(request);
            results.push((rest.len(), result));
            if result <= 0 {
                break;
            }
            rest = &rest[result as usize..];
        }
        // ANCHOR_END: write

        // Standard output may be a file too, so lift the limit before printing.
        assert_eq!(libc::setrlimit(libc::RLIMIT_FSIZE, &usual), 0);
        for (asked, result) in results {
            println!("asked for {asked}, result {result}");
        }

        drop(Box::from_raw(request));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
