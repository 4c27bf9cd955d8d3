//! A child that has exited can still have output to come.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_buf_t, uv_close, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE, uv_handle_type_UV_PROCESS as UV_PROCESS,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe_init, uv_pipe_t, uv_process_options_t,
    uv_process_t, uv_read_start, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn,
    uv_stdio_container_t, uv_stdio_flags, uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE,
    uv_stdio_flags_UV_READABLE_PIPE as UV_READABLE_PIPE,
    uv_stdio_flags_UV_WRITABLE_PIPE as UV_WRITABLE_PIPE, uv_stream_t,
};
#[cfg(unix)]
use support::unblock;

#[cfg(unix)]
// ANCHOR: script
/// The shell exits at once. Its background job prints when its input ends.
const SCRIPT: &CStr = c"exec 3<&0; { read line <&3; echo late; } &";
// ANCHOR_END: script
#[cfg(unix)]
const COMMAND: [&CStr; 3] = [c"sh", c"-c", SCRIPT];
#[cfg(windows)]
const COMMAND: [&CStr; 3] = [c"cmd", c"/c", c"start /b cmd /c set /p line=^& echo late"];

fn main() {
    #[cfg(unix)]
    unblock(&[libc::SIGCHLD]);
    // SAFETY: the options outlive `uv_spawn`. Each handle is freed by its close
    // callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let [stdin, stdout] = [(); 2].map(|()| {
            let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
            pipe
        });
        let mut stdio = [
            piped(stdin, UV_READABLE_PIPE),
            piped(stdout, UV_WRITABLE_PIPE),
        ];
        let [shell, option, script] = COMMAND.map(CStr::as_ptr);
        let mut args = [shell, option, script, ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 2;
        options.exit_cb = Some(on_exit);

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);
        (*process).data = stdin.cast();
        let mut buffer = [0_u8; 64];
        (*stdout).data = (&raw mut buffer).cast();
        assert_eq!(
            uv_read_start(stdout.cast(), Some(on_alloc), Some(on_read)),
            0
        );
        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

// ANCHOR: callbacks
unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, _: c_int) {
    println!("exit, with status {status}");
    // SAFETY: `data` is the pipe to the child's input. Only this closes either.
    unsafe {
        uv_close((*process).data.cast(), Some(on_close));
        uv_close(process.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_read(pipe: *mut uv_stream_t, nread: isize, _: *const uv_buf_t) {
    if nread > 0 {
        println!("{nread} bytes of output");
    } else if nread < 0 {
        assert_eq!(nread, UV_EOF as isize);
        println!("EOF");
        // SAFETY: a pipe that is reading is open.
        unsafe { uv_close(pipe.cast(), Some(on_close)) };
    }
}
// ANCHOR_END: callbacks

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` points to the 64 bytes in `main`, and `buf` is ours to fill in.
    unsafe {
        (*buf).base = (*handle).data.cast();
        (*buf).len = 64;
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

/// Connects `pipe` to the child. `direction` is from the child's side.
fn piped(pipe: *mut uv_pipe_t, direction: uv_stdio_flags) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_CREATE_PIPE | direction;
    slot.data.stream = pipe.cast();
    slot
}
