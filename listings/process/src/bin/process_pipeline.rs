//! Joins two programs with a pipe: `process_pipeline PROGRAM [ARG...] '|' PROGRAM [ARG...]`.
//!
//! The exit status is the second program's if it failed, and otherwise the first's.
//! It is no failure for the first to die of SIGPIPE.
//! A signal to this program alone leaves its children running. `process_safe pipeline` stops them.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_handle_t, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe, uv_process_flags, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_strerror_r, uv_walk,
};

/// Its number on Unix. Windows has no such signal.
const SIGPIPE: c_int = 13;

/// Each program's exit code. Its handle's `data` points to its own.
type Codes = [Cell<u8>; 2];

fn main() -> ExitCode {
    #[cfg(unix)]
    unblock(libc::SIGCHLD);
    ExitCode::from(job().unwrap_or_else(|error| {
        complain(error);
        1
    }))
}

fn job() -> io::Result<u8> {
    let words = arguments();
    let commands: Vec<_> = words.split(|word| word.as_bytes() == b"|").collect();
    let [first @ [_, ..], second @ [_, ..]] = commands[..] else {
        let usage = "usage: process_pipeline PROGRAM [ARG...] '|' PROGRAM [ARG...]";
        let _ = writeln!(io::stderr(), "{usage}");
        return Ok(2);
    };
    let codes = Codes::default();
    run(&codes, [first, second])?;
    // ANCHOR: verdict
    Ok(match codes.map(Cell::into_inner) {
        [first, 0] if first == exit_code(0, SIGPIPE) => 0,
        [first, 0] => first,
        [_, second] => second,
    })
    // ANCHOR_END: verdict
}

fn run(codes: &Codes, commands: [&[CString]; 2]) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `codes` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }

        let started = start(event_loop, codes, commands);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and `codes` outlives it.
unsafe fn start(
    event_loop: *mut uv_loop_t,
    codes: &Codes,
    commands: [&[CString]; 2],
) -> io::Result<()> {
    let mut fds = [-1; 2];
    // SAFETY: `fds` has room for two descriptors.
    check(unsafe { uv_pipe(fds.as_mut_ptr(), 0, 0) })?;
    let [reader, writer] = fds;
    let stdio = [[0, writer, 2], [reader, 1, 2]];
    for ((command, fds), code) in commands.into_iter().zip(stdio).zip(codes) {
        // SAFETY: the caller vouches for the loop, and a new handle is open.
        unsafe {
            match spawn(event_loop, command, fds.map(inherit), 0) {
                Ok(process) => (*process).data = ptr::from_ref(code).cast_mut().cast(),
                Err(error) => code.set(cannot_run(&command[0], &error)),
            }
        }
    }
    // SAFETY: both descriptors are ours. The children have their own copies.
    unsafe {
        libc::close(reader);
        libc::close(writer);
    }
    Ok(())
}
// ANCHOR_END: start

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: `data` points into the `Codes`, and a process exits only once.
    unsafe {
        let code = &*(*process).data.cast::<Cell<u8>>();
        code.set(exit_code(status, signal));
        uv_close(process.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}

/// Starts `command`, which must not be empty. On failure, disposes of the pipes and the process handle.
///
/// # Safety
/// The loop is initialised, and the pipes in `stdio` are new.
unsafe fn spawn(
    event_loop: *mut uv_loop_t,
    command: &[CString],
    mut stdio: [uv_stdio_container_t; 3],
    flags: uv_process_flags,
) -> io::Result<*mut uv_process_t> {
    let mut args: Vec<_> = command.iter().map(|word| word.as_ptr()).collect();
    args.push(ptr::null());
    // SAFETY: `uv_spawn` keeps no pointer into the options. The handle stays at
    // its heap address until `on_close` frees it.
    unsafe {
        let mut options = zeroed::<uv_process_options_t>();
        options.file = command[0].as_ptr();
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 3;
        options.exit_cb = Some(on_exit);
        options.flags = flags as _;

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        if status < 0 {
            for slot in stdio.iter().filter(|slot| slot.flags & UV_CREATE_PIPE != 0) {
                uv_close(slot.data.stream.cast(), Some(on_close));
            }
            discard(process.cast());
        }
        check(status).map(|()| process)
    }
}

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

// ANCHOR: inherit
/// Gives the child a copy of our descriptor `fd`.
fn inherit(fd: c_int) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_INHERIT_FD;
    slot.data.fd = fd;
    slot
}
// ANCHOR_END: inherit

/// One number for both endings, as a shell gives it.
fn exit_code(status: i64, signal: c_int) -> u8 {
    match signal {
        0 => u8::try_from(status).unwrap_or(u8::MAX), // it has 32 bits on Windows
        _ => 128 + signal as u8,
    }
}

/// A signal mask is inherited, and libuv never hears a signal that is blocked.
#[cfg(unix)]
fn unblock(number: c_int) {
    // SAFETY: zeroed bytes are a valid `sigset_t`.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

fn arguments() -> Vec<CString> {
    let convert = |word: OsString| CString::new(word.into_encoded_bytes()).expect("no NUL");
    env::args_os().skip(1).map(convert).collect()
}

/// Reports a command that did not start, and returns the status that a shell would.
fn cannot_run(program: &CStr, error: &io::Error) -> u8 {
    let name = program.to_string_lossy();
    complain(format!("cannot run {}: {error}", name.escape_debug()));
    match error.kind() {
        io::ErrorKind::NotFound => 127,
        _ => 126,
    }
}

fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "process_pipeline: {message}");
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
