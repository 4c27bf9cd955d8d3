//! libuv's status codes as `io::Error`.

use std::ffi::{CStr, c_char, c_int};
use std::{fmt, io};

use libuv_sys2::{uv_err_name_r, uv_strerror_r, uv_translate_sys_error};

#[inline]
pub(crate) fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        // There a code is a negated `errno`, apart from libuv's own, such as a lookup's.
        code @ -2999.. if cfg!(unix) => Err(io::Error::from_raw_os_error(-code)),
        code => Err(by_name(code)),
    }
}

/// libuv's name for an error, such as `ENOENT` or `EAI_NONAME`, which is the same on every system.
/// There is none for an error that came from neither libuv nor the system.
///
/// ```
/// let error = std::fs::File::open("missing").unwrap_err();
/// assert_eq!(safe_uv::error_name(&error).as_deref(), Some("ENOENT"));
/// assert_eq!(safe_uv::error_name(&std::io::Error::other("mine")), None);
/// ```
pub fn error_name(error: &io::Error) -> Option<String> {
    code_of(error).map(|code| describe(code, uv_err_name_r))
}

/// libuv's words for an error that has [a name](error_name), and otherwise the error's own.
///
/// ```
/// let error = std::fs::File::open("missing").unwrap_err();
/// assert_eq!(safe_uv::error_text(&error), "no such file or directory");
/// ```
pub fn error_text(error: &io::Error) -> String {
    code_of(error).map_or_else(|| error.to_string(), |code| Code(code).to_string())
}

fn code_of(error: &io::Error) -> Option<c_int> {
    let code = match error.raw_os_error() {
        // SAFETY: it takes any number.
        Some(number) => unsafe { uv_translate_sys_error(number) },
        None => error.get_ref()?.downcast_ref::<Code>()?.0,
    };
    // The rest are `UNKNOWN`, or "Unknown system error".
    describe(code, uv_err_name_r)
        .starts_with('E')
        .then_some(code)
}

/// One of libuv's codes that is no `errno`.
struct Code(c_int);

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&describe(self.0, uv_strerror_r))
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}", self.to_string())
    }
}

impl std::error::Error for Code {}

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
    io::Error::new(kind, Code(code))
}

pub(crate) type Describe = unsafe extern "C" fn(c_int, *mut c_char, usize) -> *mut c_char;

pub(crate) fn describe(code: c_int, how: Describe) -> String {
    let mut text = [0; 128];
    // SAFETY: both of libuv's functions write a C string of at most the given length.
    let text = unsafe { CStr::from_ptr(how(code, text.as_mut_ptr(), text.len())) };
    text.to_string_lossy().into_owned()
}
