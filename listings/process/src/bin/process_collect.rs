//! Collects what a program prints: `process_collect PROGRAM [ARG...]`.
//!
//! Unix only: it unblocks `SIGCHLD`, and its pipe is a Unix socket.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::{CString, OsString, c_int, c_void};
use std::mem::zeroed;
use std::{env, io, ptr, slice};

use libuv_sys2::{
    uv_buf_t, uv_close, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_handle_type_UV_PROCESS as UV_PROCESS, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_t, uv_process_options_t, uv_process_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stdio_flags_UV_WRITABLE_PIPE as UV_WRITABLE_PIPE, uv_stream_t, uv_walk,
};
use support::{print, say, unblock, uv_error};

/// The loop's `data` points to this.
struct Capture {
    buffer: UnsafeCell<[u8; 4096]>,
    output: RefCell<Vec<u8>>,
    ending: Cell<(i64, c_int)>,
}

fn main() -> io::Result<()> {
    unblock(&[libc::SIGCHLD]);
    let words = env::args_os().skip(1).map(OsString::into_encoded_bytes);
    let words: Vec<_> = words.flat_map(CString::new).collect();
    if words.is_empty() {
        return Err(io::Error::other("usage: process_collect PROGRAM [ARG...]"));
    }
    let capture = Capture {
        buffer: UnsafeCell::new([0; 4096]),
        output: RefCell::default(),
        ending: Cell::new((0, 0)),
    };
    // SAFETY: the loop is freed only once closed, and `capture` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        (*event_loop).data = ptr::from_ref(&capture).cast_mut().cast();
        let status = start(event_loop, &words);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        if status != 0 {
            return Err(uv_error(status));
        }
    }
    print(&capture.output.into_inner())?;
    let (status, signal) = capture.ending.get();
    say(format!("[status {status}, signal {signal}]"))
}

/// # Safety
/// The loop is initialised, and its `data` points to a `Capture`.
unsafe fn start(event_loop: *mut uv_loop_t, words: &[CString]) -> c_int {
    // SAFETY: `uv_spawn` keeps no pointer into the options, and `on_close` frees each handle.
    unsafe {
        // ANCHOR: slots
        let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
        let mut stdio = [zeroed::<uv_stdio_container_t>(); 3];
        stdio[1].flags = UV_CREATE_PIPE | UV_WRITABLE_PIPE;
        stdio[1].data.stream = pipe.cast();
        stdio[2].flags = UV_INHERIT_FD;
        stdio[2].data.fd = 2;
        // ANCHOR_END: slots

        // ANCHOR: spawn
        let mut args: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
        args.push(ptr::null());
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 3;
        options.exit_cb = Some(on_exit);

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        if status != 0 {
            uv_close(pipe.cast(), Some(on_close));
            discard(process.cast());
            return status;
        }
        uv_read_start(pipe.cast(), Some(on_alloc), Some(on_read))
        // ANCHOR_END: spawn
    }
}

// ANCHOR: discard
/// # Safety
/// `uv_spawn` has just failed on `process`, and started no child.
unsafe fn discard(process: *mut uv_handle_t) {
    unsafe extern "C" fn close_if_found(handle: *mut uv_handle_t, wanted: *mut c_void) {
        if handle == wanted.cast() {
            // SAFETY: the handle is in the loop's list, and is not closing.
            unsafe { uv_close(handle, Some(on_close)) };
        }
    }
    // SAFETY: libuv keeps no pointer to an inactive handle that is not in its list.
    unsafe {
        uv_walk((*process).loop_, Some(close_if_found), process.cast());
        if uv_is_closing(process) == 0 {
            on_close(process); // 1.53 has unlinked it, and a close would do so again
        }
    }
}
// ANCHOR_END: discard

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Capture` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let capture = &*(*(*handle).loop_).data.cast::<Capture>();
        (*buf).base = capture.buffer.get().cast();
        (*buf).len = size_of_val(&capture.buffer);
    }
}

// ANCHOR: ending
unsafe extern "C" fn on_read(pipe: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: the `Capture` outlives the loop, and libuv has put `nread` bytes in the buffer.
    unsafe {
        let capture = &*(*(*pipe).loop_).data.cast::<Capture>();
        if nread > 0 {
            let bytes = slice::from_raw_parts((*buf).base.cast(), nread as usize);
            capture.output.borrow_mut().extend_from_slice(bytes);
        } else if nread < 0 {
            assert_eq!(nread, UV_EOF as isize);
            uv_close(pipe.cast(), Some(on_close));
        }
    }
}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: the `Capture` outlives the loop, and a process exits only once.
    unsafe {
        let capture = &*(*(*process).loop_).data.cast::<Capture>();
        capture.ending.set((status, signal));
        uv_close(process.cast(), Some(on_close));
    }
}
// ANCHOR_END: ending

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
        }
    }
}
