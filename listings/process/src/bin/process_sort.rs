//! Writes three lines to `sort`, which prints them once its input has ended.
//!
//! Unix only: it runs the Unix `sort`.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_handle_type_UV_PROCESS as UV_PROCESS, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_pipe_init, uv_pipe_t, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stdio_flags_UV_READABLE_PIPE as UV_READABLE_PIPE, uv_write, uv_write_t,
};
use support::{buf_of, unblock};

const INPUT: &[u8] = b"pear\napple\nfig\n";

fn main() {
    unblock(&[libc::SIGCHLD]);
    // SAFETY: the options outlive `uv_spawn`, and the input is static. The request
    // and each handle are freed by their last callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: start
        let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
        let mut stdio = [zeroed::<uv_stdio_container_t>(); 2];
        stdio[0].flags = UV_CREATE_PIPE | UV_READABLE_PIPE;
        stdio[0].data.stream = pipe.cast();
        stdio[1].flags = UV_INHERIT_FD;
        stdio[1].data.fd = 1;

        let mut args = [c"sort".as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 2;
        options.exit_cb = Some(on_exit);
        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);

        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        let status = uv_write(request, pipe.cast(), &buf_of(INPUT), 1, Some(on_write));
        assert_eq!(status, 0);
        // ANCHOR_END: start

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

// ANCHOR: on_write
unsafe extern "C" fn on_write(request: *mut uv_write_t, _status: c_int) {
    // SAFETY: the box came from `main`, and nothing else closes the pipe.
    unsafe {
        uv_close((*request).handle.cast(), Some(on_close)); // The child reads EOF.
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: on_write

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    assert_eq!((status, signal), (0, 0));
    // SAFETY: a process exits only once.
    unsafe { uv_close(process.cast(), Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
        }
    }
}
