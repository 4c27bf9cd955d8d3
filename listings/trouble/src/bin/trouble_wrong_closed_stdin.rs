//! WRONG ON PURPOSE: closes standard input, so that the loop gets descriptor 0.
//!
//! Unix only: it is about the numbers of descriptors.

use std::fs::File;
use std::mem::zeroed;
use std::os::fd::FromRawFd;

use libuv_sys2::{uv_backend_fd, uv_loop_close, uv_loop_init, uv_loop_t};

fn main() {
    // ANCHOR: fault
    // SAFETY: none. Descriptor 0 is not ours to give away, and the `File` closes it.
    drop(unsafe { File::from_raw_fd(0) });

    // SAFETY: the loop stays at its heap address until it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        println!("the loop polls descriptor {}", uv_backend_fd(event_loop));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    // ANCHOR_END: fault
}
