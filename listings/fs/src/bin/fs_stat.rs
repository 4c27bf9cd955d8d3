//! Prints the size of a file, or the type of something that has no size. `-` is standard input.

use std::cell::Cell;
use std::env;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::ptr::null_mut;

use libuv_sys2::{
    uv_buf_init, uv_err_name_r, uv_errno_t_UV_EAGAIN as UV_EAGAIN,
    uv_errno_t_UV_EISDIR as UV_EISDIR, uv_fs_fstat, uv_fs_req_cleanup, uv_fs_stat, uv_fs_t,
    uv_fs_write, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror_r,
};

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
        let _ = writeln!(io::stderr(), "usage: fs_stat PATH");
        return ExitCode::from(2);
    };
    #[cfg(unix)]
    // SAFETY: no handler is installed. A write past `ulimit -f` now fails instead of killing.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };

    let failure = match stat(path) {
        Err(error) => format!("{path:?}: {error}"),
        Ok((mode, size)) => match print_all(describe(mode, size).as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                format!("standard output: {error}")
            }
            _ => return ExitCode::SUCCESS,
        },
    };
    let _ = writeln!(io::stderr(), "fs_stat: {failure}");
    ExitCode::FAILURE
}

/// Writes to standard output, and waits for room even if that is non-blocking.
fn print_all(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: with no callback, the call uses no loop and keeps no pointer.
        let written = unsafe {
            let length = bytes.len().min(1 << 30) as u32;
            let buf = uv_buf_init(bytes.as_ptr().cast_mut().cast(), length);
            let mut request = zeroed::<uv_fs_t>();
            let written = uv_fs_write(null_mut(), &raw mut request, 1, &buf, 1, -1, None);
            uv_fs_req_cleanup(&raw mut request);
            written
        };
        match written {
            0.. => bytes = &bytes[written as usize..],
            UV_EAGAIN => wait_for_stdout(),
            code => return Err(uv_error(code)),
        }
    }
    Ok(())
}

fn wait_for_stdout() {
    #[cfg(unix)]
    // SAFETY: zero is a valid `pollfd`. If the output is broken, the next write says how.
    unsafe {
        let mut output = zeroed::<libc::pollfd>();
        (output.fd, output.events) = (libc::STDOUT_FILENO, libc::POLLOUT);
        libc::poll(&mut output, 1, -1);
    }
}

/// Turns one of libuv's negative codes into an error.
fn uv_error(code: c_int) -> io::Error {
    let (mut name, mut text) = ([0; 32], [0; 128]);
    // SAFETY: libuv writes a C string of at most the given length into each.
    unsafe {
        let name = CStr::from_ptr(uv_err_name_r(code, name.as_mut_ptr(), name.len()));
        let text = CStr::from_ptr(uv_strerror_r(code, text.as_mut_ptr(), text.len()));
        io::Error::new(kind_of(&name.to_string_lossy()), text.to_string_lossy())
    }
}

fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(uv_error(code)),
    }
}

/// An error's number differs between systems, but its name does not.
#[rustfmt::skip]
fn kind_of(name: &str) -> io::ErrorKind {
    use io::ErrorKind as K;
    match name {
        "ENOENT" => K::NotFound, "EEXIST" => K::AlreadyExists, "EINVAL" => K::InvalidInput,
        "EACCES" | "EPERM" => K::PermissionDenied, "ETXTBSY" => K::ExecutableFileBusy,
        "EISDIR" => K::IsADirectory, "ENOTDIR" => K::NotADirectory, "ENOSPC" => K::StorageFull,
        "EAGAIN" => K::WouldBlock, "EINTR" => K::Interrupted, "EBUSY" => K::ResourceBusy,
        "EPIPE" => K::BrokenPipe, "ENOTCONN" => K::NotConnected, "ETIMEDOUT" => K::TimedOut,
        "ECONNREFUSED" => K::ConnectionRefused, "ECONNRESET" => K::ConnectionReset,
        "ECONNABORTED" => K::ConnectionAborted, "EADDRINUSE" => K::AddrInUse,
        "EADDRNOTAVAIL" => K::AddrNotAvailable, _ => K::Other,
    }
}
