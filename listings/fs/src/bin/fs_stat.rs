//! Prints the size of a file, or the type of something that has no size. `-` is standard input.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, io};

use libuv_sys2::{
    uv_errno_t_UV_EISDIR as UV_EISDIR, uv_fs_fstat, uv_fs_req_cleanup, uv_fs_stat, uv_fs_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{check, complain, survive_size_limit, uv_error, write_to};

// ANCHOR: submit
/// The mode and the size in bytes, or one of libuv's codes.
type Answer = Cell<Result<(u64, u64), c_int>>;

/// # Safety
/// The loop is initialised, and `answer` lives until it has run.
unsafe fn start_stat(event_loop: *mut uv_loop_t, path: &CStr, answer: &Answer) {
    // SAFETY: libuv copies `path`. The request lives until `on_stat` frees it,
    // or is freed here if no callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        (*request).data = (&raw const *answer).cast_mut().cast();
        let status = if path == c"-" {
            uv_fs_fstat(event_loop, request, 0, Some(on_stat))
        } else {
            uv_fs_stat(event_loop, request, path.as_ptr(), Some(on_stat))
        };
        if status < 0 {
            answer.set(Err(status));
            uv_fs_req_cleanup(request);
            drop(Box::from_raw(request));
        }
    }
}
// ANCHOR_END: submit

// ANCHOR: callback
unsafe extern "C" fn on_stat(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` outlives the run.
    unsafe {
        let answer = &*(*request).data.cast::<Answer>();
        let (result, stat) = ((*request).result, (*request).statbuf);
        answer.set(if result < 0 {
            Err(result as c_int)
        } else if stat.st_mode & libc::S_IFMT as u64 == libc::S_IFDIR as u64 {
            Err(UV_EISDIR)
        } else {
            Ok((stat.st_mode, stat.st_size))
        });
        uv_fs_req_cleanup(request);
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: callback

fn stat(path: &OsStr) -> io::Result<(u64, u64)> {
    let path = CString::new(path.as_encoded_bytes())?;
    let answer = Answer::new(Ok((0, 0)));
    // SAFETY: the loop stays at its heap address until it is closed, and
    // `answer` outlives the run.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        let started = check(uv_loop_init(event_loop));
        if started.is_ok() {
            start_stat(event_loop, &path, &answer);
            uv_run(event_loop, UV_RUN_DEFAULT);
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
        started?;
    }
    answer.get().map_err(uv_error)
}

fn describe(mode: u64, size: u64) -> String {
    // These numbers are the same everywhere, but `libc` lacks some of their names on Windows.
    match mode & libc::S_IFMT as u64 {
        0o100_000 => format!("file bytes={size}\n"),
        0o010_000 => "pipe\n".into(),
        0o020_000 => "character device\n".into(),
        0o060_000 => "block device\n".into(),
        0o140_000 => "socket\n".into(),
        _ => "unknown type\n".into(),
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [path] = arguments.as_slice() else {
        complain("usage: fs_stat PATH");
        return ExitCode::from(2);
    };
    survive_size_limit();

    let failure = match stat(path) {
        Err(error) => format!("{path:?}: {error}"),
        Ok((mode, size)) => match write_to(1, describe(mode, size).as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                format!("standard output: {error}")
            }
            _ => return ExitCode::SUCCESS,
        },
    };
    complain(format!("fs_stat: {failure}"));
    ExitCode::FAILURE
}
