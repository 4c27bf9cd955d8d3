//! Starts a program and does not wait for it: `process_launch PROGRAM [ARG...]`.
//!
//! The child has a session of its own, and its input and output are `/dev/null`.

use std::ffi::{CString, OsString, c_int};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, io, ptr};

use libuv_sys2::{
    uv_close, uv_errno_t_UV_ENOENT as UV_ENOENT, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_process_flags_UV_PROCESS_DETACHED as UV_PROCESS_DETACHED, uv_process_options_t,
    uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_unref,
};
use support::{complain, uv_error};

fn main() -> ExitCode {
    let convert = |word: OsString| CString::new(word.into_encoded_bytes()).expect("no NUL");
    let words: Vec<_> = env::args_os().skip(1).map(convert).collect();
    let Some(program) = words.first() else {
        complain("usage: process_launch PROGRAM [ARG...]");
        return ExitCode::from(2);
    };
    let error = match launch(&words) {
        0 => return ExitCode::SUCCESS,
        1.. => uv_error(UV_ENOENT), // No entry of `PATH` was short enough to try.
        code => uv_error(code),
    };
    let name = program.to_string_lossy().escape_debug().to_string();
    complain(format!("process_launch: cannot run {name}: {error}"));
    let missing = error.kind() == io::ErrorKind::NotFound;
    ExitCode::from(if missing { 127 } else { 126 })
}

fn launch(words: &[CString]) -> c_int {
    let mut args: Vec<_> = words.iter().map(|word| word.as_ptr()).collect();
    args.push(ptr::null());
    // SAFETY: the options outlive `uv_spawn`. With no slots to set up, even a failed spawn
    // leaves a handle that can be closed. The loop is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let status @ ..0 = uv_loop_init(event_loop) {
            drop(Box::from_raw(event_loop));
            return status;
        }
        // ANCHOR: launch
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.flags = UV_PROCESS_DETACHED as _;
        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        uv_unref(process.cast());
        uv_run(event_loop, UV_RUN_DEFAULT); // your other work runs here

        // We are about to exit, so a child that still runs gets a new parent.
        uv_close(process.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: launch
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        status
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}
