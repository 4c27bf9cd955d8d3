//! Lists every error that libuv has a name for, with what libuv and Rust each call it.

use std::ffi::{CStr, c_char, c_int};
use std::io::{self, ErrorKind, Write};

use libuv_sys2::{uv_err_name_r, uv_errno_t_UV_EOF as UV_EOF, uv_strerror_r};

/// libuv numbers its own errors from here down. On Unix, the ones above are the system's, negated.
const FIRST_OF_LIBUVS_OWN: c_int = -3000;

/// The common kinds. Some others have names that stable Rust cannot match on.
const KINDS: [ErrorKind; 17] = [
    ErrorKind::AddrInUse,
    ErrorKind::AddrNotAvailable,
    ErrorKind::AlreadyExists,
    ErrorKind::BrokenPipe,
    ErrorKind::ConnectionRefused,
    ErrorKind::ConnectionReset,
    ErrorKind::HostUnreachable,
    ErrorKind::Interrupted,
    ErrorKind::InvalidInput,
    ErrorKind::IsADirectory,
    ErrorKind::NotConnected,
    ErrorKind::NotFound,
    ErrorKind::PermissionDenied,
    ErrorKind::ResourceBusy,
    ErrorKind::StorageFull,
    ErrorKind::TimedOut,
    ErrorKind::WouldBlock,
];

// ANCHOR: main
fn main() -> io::Result<()> {
    let mut out = io::stdout().lock();
    for code in (UV_EOF..0).rev() {
        let name = text(uv_err_name_r, code);
        if name.starts_with("Unknown") {
            continue;
        }
        write!(out, "{name} | {code} | {}", text(uv_strerror_r, code))?;
        if cfg!(unix) && code > FIRST_OF_LIBUVS_OWN {
            let error = io::Error::from_raw_os_error(-code);
            write!(out, " | {error}")?;
            if KINDS.contains(&error.kind()) {
                write!(out, " | {:?}", error.kind())?;
            }
        }
        writeln!(out)?;
    }
    Ok(())
}
// ANCHOR_END: main

type Describe = unsafe extern "C" fn(c_int, *mut c_char, usize) -> *mut c_char;

fn text(describe: Describe, code: c_int) -> String {
    let mut buffer = [0; 128];
    // SAFETY: both functions write a terminated string within the length, and return the buffer.
    let text = unsafe { CStr::from_ptr(describe(code, buffer.as_mut_ptr(), buffer.len())) };
    text.to_string_lossy().into_owned()
}
