//! libuv's error codes as `io::Error`.

use std::ffi::{CStr, c_int};
use std::io;
use std::mem::zeroed;

use libuv_sys2::{
    uv_chdir, uv_err_name_r, uv_errno_t_UV_EOF as UV_EOF, uv_ip4_addr, uv_strerror_r,
};

// ANCHOR: helpers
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
// ANCHOR_END: helpers

// ANCHOR: main
fn main() {
    // SAFETY: the argument is a C string.
    let error = check(unsafe { uv_chdir(c"no such folder".as_ptr()) }).unwrap_err();
    println!("uv_chdir: {error} ({:?})", error.kind());

    // SAFETY: the arguments are a C string and room for one address.
    let error = check(unsafe { uv_ip4_addr(c"1.2.3".as_ptr(), 80, &mut zeroed()) }).unwrap_err();
    println!("uv_ip4_addr: {error} ({:?})", error.kind());

    println!("UV_EOF is {UV_EOF}: {}", uv_error(UV_EOF));
}
// ANCHOR_END: main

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
