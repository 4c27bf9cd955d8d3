//! Does what a shell does for `seq 3 | sort -r`.
//!
//! Unix only: it runs the Unix `seq` and `sort`.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe, uv_process_options_t,
    uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn,
    uv_stdio_container_t, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
};
use support::unblock;

fn main() {
    unblock(&[libc::SIGCHLD]);
    // SAFETY: `fds` has room for two descriptors, which are ours to close. The loop
    // is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let mut fds = [-1; 2];
        assert_eq!(uv_pipe(fds.as_mut_ptr(), 0, 0), 0);
        let [reader, writer] = fds;
        spawn(event_loop, [c"seq", c"3"], [0, writer, 2]);
        spawn(event_loop, [c"sort", c"-r"], [reader, 1, 2]);
        libc::close(reader);
        libc::close(writer);
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: main

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

/// # Safety
/// The loop is initialised.
unsafe fn spawn(event_loop: *mut uv_loop_t, [program, argument]: [&CStr; 2], fds: [c_int; 3]) {
    // SAFETY: the options outlive `uv_spawn`, and `on_close` frees the handle.
    unsafe {
        let mut stdio = fds.map(|fd| {
            let mut slot = zeroed::<uv_stdio_container_t>();
            slot.flags = UV_INHERIT_FD;
            slot.data.fd = fd;
            slot
        });
        let mut args = [program.as_ptr(), argument.as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 3;
        options.exit_cb = Some(on_exit);
        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);
    }
}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    assert_eq!((status, signal), (0, 0));
    // SAFETY: a process exits only once.
    unsafe { uv_close(process.cast(), Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}
