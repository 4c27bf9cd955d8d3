//! Every one of libuv's codes, though few can be provoked through the public API.

#[expect(dead_code)]
#[path = "../src/runtime/error.rs"]
mod error;

use std::ffi::c_int;
use std::io;

use error::{by_name, check, describe, error_name};
use libuv_sys2::uv_err_name_r;

/// The kind of each of libuv's codes that has one, as `NAME=Kind`.
fn kinds(error: impl Fn(c_int) -> io::Error) -> Vec<String> {
    let pair = |code| format!("{}={:?}", describe(code, uv_err_name_r), error(code).kind());
    let unstable = ["=Other", "=Uncategorized", "=FilesystemLoop"];
    let mut pairs: Vec<_> = (-5000..0).map(pair).collect();
    pairs.retain(|pair| pair.starts_with('E') && !unstable.iter().any(|u| pair.ends_with(u)));
    pairs.sort();
    pairs
}

const KINDS: &str = "E2BIG=ArgumentListTooLong EACCES=PermissionDenied EADDRINUSE=AddrInUse \
    EADDRNOTAVAIL=AddrNotAvailable EAGAIN=WouldBlock EBUSY=ResourceBusy \
    ECONNABORTED=ConnectionAborted ECONNREFUSED=ConnectionRefused ECONNRESET=ConnectionReset \
    EEXIST=AlreadyExists EFBIG=FileTooLarge EHOSTUNREACH=HostUnreachable EINTR=Interrupted \
    EINVAL=InvalidInput EISDIR=IsADirectory EMLINK=TooManyLinks ENAMETOOLONG=InvalidFilename \
    ENETDOWN=NetworkDown ENETUNREACH=NetworkUnreachable ENOENT=NotFound ENOMEM=OutOfMemory \
    ENOSPC=StorageFull ENOSYS=Unsupported ENOTCONN=NotConnected ENOTDIR=NotADirectory \
    ENOTEMPTY=DirectoryNotEmpty ENOTSUP=Unsupported EOF=UnexpectedEof EPERM=PermissionDenied \
    EPIPE=BrokenPipe EROFS=ReadOnlyFilesystem ESPIPE=NotSeekable ETIMEDOUT=TimedOut \
    ETXTBSY=ExecutableFileBusy EXDEV=CrossesDevices";

#[test]
fn every_code_has_its_kind_and_its_message() {
    assert_eq!(kinds(by_name).join(" "), KINDS);
    let refused = by_name(libuv_sys2::uv_errno_t_UV_ECONNREFUSED);
    assert_eq!(refused.to_string(), "connection refused");
}

#[test]
fn a_lookups_code_is_no_errno() {
    let unknown = check(libuv_sys2::uv_errno_t_UV_EAI_NONAME).unwrap_err();
    assert_eq!(unknown.to_string(), "unknown node or service");
    assert_eq!(error_name(&unknown).unwrap(), "EAI_NONAME");
    assert_eq!(error_name(&io::Error::from_raw_os_error(999_999)), None);
}

/// On Unix, this holds the table against std's.
#[test]
fn check_gives_those_kinds_on_this_system() {
    let found = kinds(|code| check(code).unwrap_err());
    // `EOF` is no `errno`, and std's kind for `ENOTSUP` depends on its version and system.
    let varies = |pair: &&str| pair.starts_with("EOF=") || pair.starts_with("ENOTSUP=");
    for pair in KINDS.split(' ').filter(|pair| !varies(pair)) {
        assert!(found.iter().any(|found| found == pair), "{pair}");
    }
}
