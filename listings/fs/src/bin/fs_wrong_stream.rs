//! WRONG ON PURPOSE: reads standard input as a stream, which aborts if it is a file.
//!
//! Linux only: it is epoll that refuses a file.

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

use std::mem::zeroed;

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t,
};

fn main() {
    // SAFETY: zero is a valid value for libuv's structs. Each stays at its heap
    // address until libuv is done with it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: start
        let input = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, input, 0), 0);
        println!("uv_pipe_open: {}", uv_pipe_open(input, 0));
        let status = uv_read_start(input.cast(), Some(on_alloc), Some(on_read));
        println!("uv_read_start: {status}");
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: start

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_alloc(_: *mut uv_handle_t, _: usize, buffer: *mut uv_buf_t) {
    // SAFETY: `buffer` is libuv's slot for the answer. `on_read` frees the bytes.
    unsafe { *buffer = uv_buf_init(libc::malloc(4096).cast(), 4096) };
}

unsafe extern "C" fn on_read(input: *mut uv_stream_t, count: isize, buffer: *const uv_buf_t) {
    // SAFETY: the bytes came from `malloc`, or are null. No read follows the close.
    unsafe {
        libc::free((*buffer).base.cast());
        if count < 0 {
            uv_close(input.cast(), Some(on_close));
        } else {
            println!("read {count} bytes");
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_pipe_t>()) });
}
