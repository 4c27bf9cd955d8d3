//! Watches a directory, makes a file in it, and prints the first event.

use std::ffi::{CStr, CString, c_char, c_int};
use std::mem::zeroed;
use std::{env, fs, io, process};

use libuv_sys2::{
    uv_close, uv_fs_event, uv_fs_event_UV_RENAME as UV_RENAME, uv_fs_event_init, uv_fs_event_start,
    uv_fs_event_t, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

fn main() -> io::Result<()> {
    let scratch = env::temp_dir().join(format!("watch_first-{}", process::id()));
    fs::create_dir(&scratch)?;
    let path = CString::new(scratch.as_os_str().as_encoded_bytes())?;
    // SAFETY: each struct is freed only once closed, and libuv copies the path.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        // ANCHOR: start
        let watcher = Box::into_raw(Box::new(zeroed::<uv_fs_event_t>()));
        assert_eq!(uv_fs_event_init(event_loop, watcher), 0);
        let status = uv_fs_event_start(watcher, Some(on_event), path.as_ptr(), 0);
        assert_eq!(status, 0);
        fs::File::create(scratch.join("a.txt"))?;
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: start
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    fs::remove_dir_all(scratch)
}

// ANCHOR: on_event
unsafe extern "C" fn on_event(
    watcher: *mut uv_fs_event_t,
    name: *const c_char,
    events: c_int,
    status: c_int,
) {
    // SAFETY: a name that is not null is a C string until this returns.
    let name = (!name.is_null()).then(|| unsafe { CStr::from_ptr(name) });
    let renamed = events as uv_fs_event & UV_RENAME != 0;
    println!("status {status}, name {name:?}, renamed {renamed}");
    // SAFETY: a closing watcher never calls back again, so this runs once.
    unsafe { uv_close(watcher.cast(), Some(on_close)) };
}
// ANCHOR_END: on_event

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_fs_event_t>()) });
}
