//! WRONG ON PURPOSE: closes a descriptor that a poll handle is watching.
//!
//! Linux only: the abort is in libuv's code for epoll.

use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::os::fd::AsRawFd;

use libuv_sys2::{
    uv_loop_init, uv_loop_t, uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start,
    uv_poll_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

// ANCHOR: main
fn main() -> io::Result<()> {
    // SAFETY: the loop and the handle are on the heap, and are never freed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        {
            let (reader, _writer) = io::pipe()?;
            assert_eq!(uv_poll_init(event_loop, poll, reader.as_raw_fd()), 0);
            assert_eq!(uv_poll_start(poll, UV_READABLE as c_int, Some(on_ready)), 0);
        } // WRONG: this drops `reader`, which closes the descriptor
        println!("both calls returned 0");
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
    Ok(())
}
// ANCHOR_END: main

extern "C" fn on_ready(_: *mut uv_poll_t, status: c_int, _: c_int) {
    println!("called back with status {status}");
}
