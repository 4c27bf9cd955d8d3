//! Starts a program and does not wait for it: `process_launch PROGRAM [ARG...]`.
//!
//! The child has a session of its own, and its input and output are `/dev/null`.

use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_handle_t, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_process_flags, uv_process_flags_UV_PROCESS_DETACHED as UV_PROCESS_DETACHED,
    uv_process_options_t, uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_spawn, uv_stdio_container_t, uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE,
    uv_stdio_flags_UV_IGNORE as UV_IGNORE, uv_strerror_r, uv_unref, uv_walk,
};

fn main() -> ExitCode {
    #[cfg(unix)]
    unblock(libc::SIGCHLD);
    let command = arguments();
    if command.is_empty() {
        let _ = writeln!(io::stderr(), "usage: process_launch PROGRAM [ARG...]");
        return ExitCode::from(2);
    }
    ExitCode::from(match run(&command) {
        Ok(()) => 0,
        Err(error) => cannot_run(&command[0], &error),
    })
}

fn run(command: &[CString]) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and a new handle is open.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }

        // ANCHOR: launch
        let mut ignored = zeroed::<uv_stdio_container_t>();
        ignored.flags = UV_IGNORE;
        let started = spawn(event_loop, command, [ignored; 3], UV_PROCESS_DETACHED);
        if let Ok(process) = started {
            uv_unref(process.cast());
        }
        uv_run(event_loop, UV_RUN_DEFAULT); // your other work runs here

        // We are about to exit, so a child that still runs gets a new parent.
        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: launch
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started.map(drop)
    }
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

unsafe extern "C" fn on_exit(process: *mut uv_process_t, _: i64, _: c_int) {
    // SAFETY: the close callback cannot have run before this one.
    unsafe { close(process.cast()) };
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe { close(handle) };
}

/// # Safety
/// `handle` is initialised, and its close callback has not run.
unsafe fn close(handle: *mut uv_handle_t) {
    // SAFETY: the caller vouches for the handle, and the test prevents a second close.
    unsafe {
        if uv_is_closing(handle) == 0 {
            uv_close(handle, Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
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
    let _ = writeln!(io::stderr(), "process_launch: {message}");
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
