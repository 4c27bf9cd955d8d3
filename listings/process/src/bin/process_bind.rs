//! Binds Unix sockets to good paths and bad ones, in the working directory.
//!
//! Unix only: a socket with a file of its own is a Unix socket.

use std::mem::zeroed;
use std::path::Path;

use libuv_sys2::{
    UV_PIPE_NO_TRUNCATE, uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_bind2, uv_pipe_init, uv_pipe_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::error_name;

#[cfg(not(unix))]
compile_error!("this program is for Unix only");

fn main() {
    let long = "s".repeat(120);
    let exists = || println!("the file exists: {}", Path::new("demo.sock").exists());
    // SAFETY: libuv copies each name. Each handle is freed by its close callback,
    // and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let pipes = ["demo.sock", "demo.sock", "missing/demo.sock", &long].map(|path| {
            let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
            let status = uv_pipe_bind2(pipe, path.as_ptr().cast(), path.len(), UV_PIPE_NO_TRUNCATE);
            println!("{path:.20}: {}", error_name(status));
            pipe
        });
        exists();
        for pipe in pipes {
            uv_close(pipe.cast(), Some(on_close));
        }
        exists();
        // ANCHOR_END: main

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_pipe_t>()) });
}
