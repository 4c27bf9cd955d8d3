//! Prints a random token in hexadecimal: `embed_random [BYTES]`.

use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr};
#[cfg(unix)]
use std::{fs::File, os::fd::AsFd};

use libuv_sys2::{
    uv_err_name_r, uv_loop_close, uv_loop_init, uv_loop_t, uv_random, uv_random_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror_r,
};

const MAX_BYTES: usize = 65536;

/// Where the callback leaves its result.
type Outcome = Cell<io::Result<()>>;

fn main() -> ExitCode {
    let length = match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some(16),
        [text] => text.to_str().and_then(|text| text.parse().ok()),
        _ => None,
    };
    let Some(length @ 1..=MAX_BYTES) = length else {
        let _ = writeln!(
            io::stderr(),
            "usage: embed_random [BYTES], from 1 to {MAX_BYTES}"
        );
        return ExitCode::from(2);
    };
    match run(length) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "embed_random: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(length: usize) -> io::Result<()> {
    let outcome = Outcome::new(Ok(()));
    // SAFETY: the loop is freed only once closed, and `outcome` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let submitted = request_token(event_loop, length, &outcome);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        submitted.and(outcome.into_inner())
    }
}

// ANCHOR: request
/// # Safety
/// The loop is initialised, and `outcome` lives until the callback has run.
unsafe fn request_token(
    event_loop: *mut uv_loop_t,
    length: usize,
    outcome: &Outcome,
) -> io::Result<()> {
    // SAFETY: the request and its bytes live until `on_random`, or are freed
    // here when no callback will come.
    unsafe {
        let bytes = Box::into_raw(vec![0_u8; length].into_boxed_slice());
        let request = Box::into_raw(Box::new(zeroed::<uv_random_t>()));
        (*request).data = ptr::from_ref(outcome).cast_mut().cast();
        let status = uv_random(
            event_loop,
            request,
            bytes.cast(),
            length,
            0,
            Some(on_random),
        );
        if status < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
        }
        check(status)
    }
}
// ANCHOR_END: request

// ANCHOR: on_random
unsafe extern "C" fn on_random(
    request: *mut uv_random_t,
    status: c_int,
    buffer: *mut c_void,
    length: usize,
) {
    // SAFETY: both boxes came from `request_token`, and libuv hands back the
    // same pointer and length. The `Outcome` is still alive.
    let (bytes, outcome) = unsafe {
        let outcome = &*(*request).data.cast::<Outcome>();
        drop(Box::from_raw(request));
        let bytes = ptr::slice_from_raw_parts_mut(buffer.cast::<u8>(), length);
        (Box::from_raw(bytes), outcome)
    };
    outcome.set(check(status).and_then(|()| {
        let digits: Vec<_> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
        print_token(&(digits.concat() + "\n"))
    }));
}
// ANCHOR_END: on_random

/// Writes all of `line`, even to a standard output that we inherited in non-blocking mode.
#[cfg(unix)]
fn print_token(line: &str) -> io::Result<()> {
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let mut rest = line.as_bytes();
    while !rest.is_empty() {
        match output.write(rest) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                let mut room = libc::pollfd {
                    fd: libc::STDOUT_FILENO,
                    events: libc::POLLOUT,
                    revents: 0,
                };
                // SAFETY: the list has one entry.
                unsafe { libc::poll(&mut room, 1, -1) };
            }
            written => rest = &rest[written?..],
        }
    }
    Ok(())
}

#[cfg(windows)]
fn print_token(text: &str) -> io::Result<()> {
    io::stdout().write_all(text.as_bytes())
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
