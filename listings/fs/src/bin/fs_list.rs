//! Prints the names in a directory, one on each line, sorted by their bytes.

use std::cell::{Cell, RefCell};
use std::ffi::{CStr, CString, c_int};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, io};

use libuv_sys2::{
    uv_dir_t, uv_dirent_t, uv_fs_closedir, uv_fs_opendir, uv_fs_readdir, uv_fs_req_cleanup,
    uv_fs_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{complain, survive_size_limit, uv_error, write_to};

/// How many entries one trip to the pool fetches.
const BATCH: usize = 256;

#[derive(Default)]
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

    fn print_sorted(&self) {
        let mut names = self.names.take();
        names.sort_unstable();
        let mut text = Vec::new();
        for name in names {
            push_line(&mut text, &name);
        }
        match write_to(1, &text) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {}
            Err(error) => self.fail("standard output", error),
            Ok(()) => {}
        }
    }

    fn fail(&self, subject: &str, error: io::Error) {
        complain(format!("fs_list: {subject}: {error}"));
        self.failed.set(true);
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
        }
    }
}
// ANCHOR_END: batch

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
        complain("usage: fs_list DIR");
        return ExitCode::from(2);
    };
    let path = CString::new(path.as_encoded_bytes()).expect("an argument holds no NUL");
    survive_size_limit();

    // SAFETY: zero is a valid value for libuv's structs. They and `list` all stay
    // in place until `uv_run` has returned with nothing in flight.
    unsafe {
        let entries = Box::into_raw(Box::new(zeroed::<[uv_dirent_t; BATCH]>()));
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        let list = List {
            event_loop,
            path,
            entries: entries.cast(),
            ..List::default()
        };
        if list.accepts(uv_loop_init(event_loop)) {
            let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
            (*request).data = (&raw const list).cast_mut().cast();
            let path = list.path.as_ptr();
            if !list.accepts(uv_fs_opendir(event_loop, request, path, Some(on_opendir))) {
                uv_fs_req_cleanup(request);
            }
            uv_run(event_loop, UV_RUN_DEFAULT);
            if !list.directory.get().is_null() {
                uv_fs_closedir(event_loop, request, list.directory.get(), None);
                uv_fs_req_cleanup(request);
            }
            drop(Box::from_raw(request));
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
        drop(Box::from_raw(entries));
        if !list.failed.get() {
            list.print_sorted();
        }
        ExitCode::from(u8::from(list.failed.get()))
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
