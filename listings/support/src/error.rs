//! libuv's status codes, as names and as `io::Error`.

use std::ffi::{CStr, c_int};
use std::io;

use libuv_sys2::{uv_err_name_r, uv_strerror_r};

// ANCHOR: check
/// Makes a negative status an error, so that `?` works on it.
pub fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(uv_error(code)),
    }
}

/// Turns one of libuv's negative codes into an error.
pub fn uv_error(code: c_int) -> io::Error {
    let mut text = [0; 128];
    // SAFETY: libuv writes a C string of at most `text.len()` bytes into `text`.
    let text = unsafe { CStr::from_ptr(uv_strerror_r(code, text.as_mut_ptr(), text.len())) };
    io::Error::new(kind_of(&error_name(code)), text.to_string_lossy())
}
// ANCHOR_END: check

/// The name of a status, such as `EPIPE`, or its number if it is no error.
pub fn error_name(status: c_int) -> String {
    if status >= 0 {
        return status.to_string();
    }
    let mut text = [0; 32];
    // SAFETY: libuv writes a C string of at most `text.len()` bytes into `text`.
    let text = unsafe { CStr::from_ptr(uv_err_name_r(status, text.as_mut_ptr(), text.len())) };
    text.to_string_lossy().into_owned()
}

/// An error's number differs between systems, but its name does not.
fn kind_of(name: &str) -> io::ErrorKind {
    match name {
        "EACCES" | "EPERM" => io::ErrorKind::PermissionDenied,
        "EADDRINUSE" => io::ErrorKind::AddrInUse,
        "EADDRNOTAVAIL" => io::ErrorKind::AddrNotAvailable,
        "EAGAIN" => io::ErrorKind::WouldBlock,
        "EBUSY" => io::ErrorKind::ResourceBusy,
        "ECONNABORTED" => io::ErrorKind::ConnectionAborted,
        "ECONNREFUSED" => io::ErrorKind::ConnectionRefused,
        "ECONNRESET" => io::ErrorKind::ConnectionReset,
        "EEXIST" => io::ErrorKind::AlreadyExists,
        "EINTR" => io::ErrorKind::Interrupted,
        "EINVAL" => io::ErrorKind::InvalidInput,
        "EISDIR" => io::ErrorKind::IsADirectory,
        "ENOENT" => io::ErrorKind::NotFound,
        "ENOSPC" => io::ErrorKind::StorageFull,
        "ENOTCONN" => io::ErrorKind::NotConnected,
        "ENOTDIR" => io::ErrorKind::NotADirectory,
        "EPIPE" => io::ErrorKind::BrokenPipe,
        "ETIMEDOUT" => io::ErrorKind::TimedOut,
        "ETXTBSY" => io::ErrorKind::ExecutableFileBusy,
        _ => io::ErrorKind::Other,
    }
}
