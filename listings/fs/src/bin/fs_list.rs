//! Prints the names in a directory, one on each line, sorted by their bytes.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::{CStr, CString, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::ptr::null_mut;

use libuv_sys2::{
    uv_buf_init, uv_dir_t, uv_dirent_t, uv_err_name_r, uv_errno_t_UV_EAGAIN as UV_EAGAIN,
    uv_fs_closedir, uv_fs_opendir, uv_fs_readdir, uv_fs_req_cleanup, uv_fs_t, uv_fs_write,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_strerror_r,
};

/// How many entries one trip to the pool fetches.
const BATCH: usize = 256;

struct List {
    event_loop: *mut uv_loop_t,
    path: CString,
    names: RefCell<Vec<Vec<u8>>>,
    directory: Cell<*mut uv_dir_t>,
    /// Room for `BATCH` entries, which a worker fills.
    entries: *mut uv_dirent_t,
    failed: Cell<bool>,
}

impl List {
    /// Reports `status` if it is an error, and says whether all is well.
    fn accepts(&self, status: c_int) -> bool {
        if status < 0 {
            self.fail(&quoted(self.path.as_bytes()), uv_error(status));
        }
        status >= 0
    }

    // ANCHOR: sorted
    fn print_sorted(&self) {
        let mut names = self.names.take();
        names.sort_unstable();
        let mut text = Vec::new();
        for name in names {
            push_line(&mut text, &name);
        }
        match print_all(&text) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => self.fail("standard output", error),
            Ok(()) => {}
        }
    }
    // ANCHOR_END: sorted

    fn fail(&self, subject: &str, error: io::Error) {
        let _ = writeln!(io::stderr(), "fs_list: {subject}: {error}");
        self.failed.set(true);
    }
}

/// # Safety
/// The request is not in flight, and its `data` is `list`.
unsafe fn open_directory(request: *mut uv_fs_t, list: &List) {
    let path = list.path.as_ptr();
    // SAFETY: the caller's promise, and `path` is a C string.
    unsafe {
        let status = uv_fs_opendir(list.event_loop, request, path, Some(on_opendir));
        if !list.accepts(status) {
            uv_fs_req_cleanup(request);
        }
    }
}

// ANCHOR: opened
unsafe extern "C" fn on_opendir(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` outlives the run. After a
    // success `ptr` is a `uv_dir_t`, which lives until `uv_fs_closedir`.
    unsafe {
        let list = &*(*request).data.cast::<List>();
        let directory = (*request).ptr.cast::<uv_dir_t>();
        uv_fs_req_cleanup(request);
        if list.accepts((*request).result as c_int) {
            (*directory).dirents = list.entries;
            (*directory).nentries = BATCH;
            list.directory.set(directory);
            read_batch(request, list);
        }
    }
}
// ANCHOR_END: opened

/// # Safety
/// The request is not in flight, its `data` is `list`, and the directory is open.
unsafe fn read_batch(request: *mut uv_fs_t, list: &List) {
    let directory = list.directory.get();
    // SAFETY: the caller's promise, which holds again after a refusal.
    unsafe {
        let status = uv_fs_readdir(list.event_loop, request, directory, Some(on_readdir));
        if !list.accepts(status) {
            uv_fs_req_cleanup(request);
            close_directory(request, list);
        }
    }
}

// ANCHOR: batch
unsafe extern "C" fn on_readdir(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` outlives the run. The
    // first `count` entries hold C strings until the clean-up.
    unsafe {
        let list = &*(*request).data.cast::<List>();
        let count = (*request).result as c_int;
        for index in 0..count {
            let name = CStr::from_ptr((*list.entries.add(index as usize)).name);
            list.names.borrow_mut().push(name.to_bytes().to_vec());
        }
        uv_fs_req_cleanup(request);

        if list.accepts(count) && count > 0 {
            read_batch(request, list);
        } else {
            close_directory(request, list);
        }
    }
}
// ANCHOR_END: batch

/// # Safety
/// As for `read_batch`. The directory is freed, so no read may follow.
unsafe fn close_directory(request: *mut uv_fs_t, list: &List) {
    let directory = list.directory.get();
    // SAFETY: the caller's promise.
    unsafe {
        let status = uv_fs_closedir(list.event_loop, request, directory, Some(on_closedir));
        if !list.accepts(status) {
            uv_fs_req_cleanup(request);
        }
    }
}

unsafe extern "C" fn on_closedir(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` outlives the run.
    unsafe {
        let list = &*(*request).data.cast::<List>();
        uv_fs_req_cleanup(request);
        if !list.failed.get() {
            list.print_sorted();
        }
    }
}

// ANCHOR: line
/// Adds a name as it is, unless it could break the line or pass for a quoted name.
fn push_line(text: &mut Vec<u8>, name: &[u8]) {
    if name.starts_with(b"\"") || String::from_utf8_lossy(name).contains(char::is_control) {
        text.extend(quoted(name).bytes());
    } else {
        text.extend(name);
    }
    text.push(b'\n');
}
// ANCHOR_END: line

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let [path] = arguments.as_slice() else {
        let _ = writeln!(io::stderr(), "usage: fs_list DIR");
        return ExitCode::from(2);
    };
    let path = CString::new(path.as_encoded_bytes()).expect("an argument holds no NUL");
    #[cfg(unix)]
    // SAFETY: no handler is installed. A write past `ulimit -f` now fails instead of killing.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };

    // SAFETY: zero is a valid value for libuv's structs. They and `list` all stay
    // in place until `uv_run` has returned with nothing in flight.
    unsafe {
        let entries = Box::into_raw(Box::new(zeroed::<[uv_dirent_t; BATCH]>()));
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        let list = List {
            event_loop,
            path,
            names: RefCell::default(),
            directory: Cell::default(),
            entries: entries.cast(),
            failed: Cell::new(false),
        };
        if list.accepts(uv_loop_init(event_loop)) {
            let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
            (*request).data = (&raw const list).cast_mut().cast();
            open_directory(request, &list);
            uv_run(event_loop, UV_RUN_DEFAULT);
            drop(Box::from_raw(request));
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
        drop(Box::from_raw(entries));
        ExitCode::from(u8::from(list.failed.get()))
    }
}

/// Writes to standard output, and waits for room even if that is non-blocking.
fn print_all(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: with no callback, the call uses no loop and keeps no pointer.
        let written = unsafe {
            let length = bytes.len().min(1 << 30) as u32;
            let buf = uv_buf_init(bytes.as_ptr().cast_mut().cast(), length);
            let mut request = zeroed::<uv_fs_t>();
            let written = uv_fs_write(null_mut(), &raw mut request, 1, &buf, 1, -1, None);
            uv_fs_req_cleanup(&raw mut request);
            written
        };
        match written {
            0.. => bytes = &bytes[written as usize..],
            UV_EAGAIN => wait_for_stdout(),
            code => return Err(uv_error(code)),
        }
    }
    Ok(())
}

fn wait_for_stdout() {
    #[cfg(unix)]
    // SAFETY: zero is a valid `pollfd`. If the output is broken, the next write says how.
    unsafe {
        let mut output = zeroed::<libc::pollfd>();
        (output.fd, output.events) = (libc::STDOUT_FILENO, libc::POLLOUT);
        libc::poll(&mut output, 1, -1);
    }
}

/// A name in quotes, with escapes. libuv's names are bytes on Unix, and UTF-8 on Windows.
fn quoted(name: &[u8]) -> String {
    #[cfg(unix)]
    let name: &std::ffi::OsStr = std::os::unix::ffi::OsStrExt::from_bytes(name);
    #[cfg(windows)]
    let name = String::from_utf8_lossy(name);
    format!("{name:?}")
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
