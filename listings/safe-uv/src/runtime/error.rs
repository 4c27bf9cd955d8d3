//! libuv's status codes as `io::Error`.

use std::ffi::{CStr, c_char, c_int};
use std::io;

use libuv_sys2::{uv_err_name_r, uv_strerror_r};

#[inline]
pub(crate) fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        // There a code is a negated `errno`, apart from libuv's own, such as a lookup's.
        code @ -2999.. if cfg!(unix) => Err(io::Error::from_raw_os_error(-code)),
        code => Err(by_name(code)),
    }
}

/// libuv's words for an error from this crate, which are the same on every system.
///
/// ```
/// let error = safe_uv::FsEvent::watch(&safe_uv::Loop::new()?, "missing", |_, _, _| {});
/// assert_eq!(safe_uv::error_text(&error.unwrap_err()), "no such file or directory");
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn error_text(error: &io::Error) -> String {
    match error.raw_os_error() {
        Some(code) if cfg!(unix) => describe(-code, uv_strerror_r),
        _ => error.to_string(),
    }
}

#[cold]
pub(crate) fn closed() -> io::Error {
    io::Error::other("the handle is closed")
}

/// On Windows the numbers are libuv's own. Each gets the kind that its `errno` has on Unix.
#[cold]
pub(crate) fn by_name(code: c_int) -> io::Error {
    use io::ErrorKind::*;
    let kind = match &*describe(code, uv_err_name_r) {
        "E2BIG" => ArgumentListTooLong,
        "EACCES" | "EPERM" => PermissionDenied,
        "EADDRINUSE" => AddrInUse,
        "EADDRNOTAVAIL" => AddrNotAvailable,
        "EAGAIN" => WouldBlock,
        "EBUSY" => ResourceBusy,
        "ECONNABORTED" => ConnectionAborted,
        "ECONNREFUSED" => ConnectionRefused,
        "ECONNRESET" => ConnectionReset,
        "EEXIST" => AlreadyExists,
        "EFBIG" => FileTooLarge,
        "EHOSTUNREACH" => HostUnreachable,
        "EINTR" => Interrupted,
        "EINVAL" => InvalidInput,
        "EISDIR" => IsADirectory,
        "EMLINK" => TooManyLinks,
        "ENAMETOOLONG" => InvalidFilename,
        "ENETDOWN" => NetworkDown,
        "ENETUNREACH" => NetworkUnreachable,
        "ENOENT" => NotFound,
        "ENOMEM" => OutOfMemory,
        "ENOSPC" => StorageFull,
        "ENOSYS" | "ENOTSUP" => Unsupported,
        "ENOTCONN" => NotConnected,
        "ENOTDIR" => NotADirectory,
        "ENOTEMPTY" => DirectoryNotEmpty,
        "EOF" => UnexpectedEof,
        "EPIPE" => BrokenPipe,
        "EROFS" => ReadOnlyFilesystem,
        "ESPIPE" => NotSeekable,
        "ETIMEDOUT" => TimedOut,
        "ETXTBSY" => ExecutableFileBusy,
        "EXDEV" => CrossesDevices,
        _ => Other,
    };
    io::Error::new(kind, describe(code, uv_strerror_r))
}

pub(crate) type Describe = unsafe extern "C" fn(c_int, *mut c_char, usize) -> *mut c_char;

pub(crate) fn describe(code: c_int, how: Describe) -> String {
    let mut text = [0; 128];
    // SAFETY: both of libuv's functions write a C string of at most the given length.
    let text = unsafe { CStr::from_ptr(how(code, text.as_mut_ptr(), text.len())) };
    text.to_string_lossy().into_owned()
}
