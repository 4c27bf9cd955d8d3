//! Shows whether the thread pool or io_uring served a `stat`.
//! With `--sqpoll`, the loop is configured to use io_uring.
//!
//! Linux only: io_uring is part of Linux.

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

use std::mem::zeroed;
use std::{env, fs};

use libuv_sys2::{
    uv_fs_req_cleanup, uv_fs_stat, uv_fs_t, uv_loop_close, uv_loop_configure, uv_loop_init,
    uv_loop_option_UV_LOOP_USE_IO_URING_SQPOLL as UV_LOOP_USE_IO_URING_SQPOLL, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

// ANCHOR: main
fn main() {
    // SAFETY: zero is a valid value for libuv's structs. Each stays at its heap
    // address until libuv is done with it. The option takes no further argument.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        if env::args_os().any(|argument| argument == "--sqpoll") {
            let status = uv_loop_configure(event_loop, UV_LOOP_USE_IO_URING_SQPOLL);
            assert_eq!(status, 0);
        }

        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        let status = uv_fs_stat(event_loop, request, c".".as_ptr(), Some(on_stat));
        assert_eq!(status, 0);
        uv_run(event_loop, UV_RUN_DEFAULT);

        let backend = if pool_has_started() {
            "the pool"
        } else {
            "io_uring"
        };
        println!("served by {backend}");
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
// ANCHOR_END: main

unsafe extern "C" fn on_stat(request: *mut uv_fs_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    unsafe {
        assert_eq!((*request).result, 0);
        uv_fs_req_cleanup(request);
        drop(Box::from_raw(request));
    }
}

fn pool_has_started() -> bool {
    fs::read_dir("/proc/self/task").unwrap().any(|thread| {
        fs::read(thread.unwrap().path().join("comm")).is_ok_and(|name| name == b"libuv-worker\n")
    })
}
