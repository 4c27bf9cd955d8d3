//! Paths as libuv spells them: bytes on Unix, and UTF-8 on Windows.

use std::ffi::{CStr, CString, OsString, c_char};
use std::io;
use std::path::Path;

pub(crate) fn to_c(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_encoded_bytes())?)
}

/// # Safety
/// `name` is a C string.
pub(crate) unsafe fn from_c(name: *const c_char) -> OsString {
    // SAFETY: the caller vouches for the string.
    let name = unsafe { CStr::from_ptr(name) };
    #[cfg(unix)]
    return std::os::unix::ffi::OsStringExt::from_vec(name.to_bytes().to_vec());
    #[cfg(windows)]
    return name.to_string_lossy().into_owned().into();
}
