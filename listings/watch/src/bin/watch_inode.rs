//! Watches a file and its directory, and shows which of the two notices each change.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_int};
use std::mem::zeroed;
use std::time::Duration;
use std::{env, fs, io, process, thread};

use libuv_sys2::{
    uv_close, uv_fs_event_flags_UV_FS_EVENT_RECURSIVE as UV_FS_EVENT_RECURSIVE, uv_fs_event_init,
    uv_fs_event_start, uv_fs_event_t, uv_handle_t, uv_is_active, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

fn main() -> io::Result<()> {
    let scratch = env::temp_dir().join(format!("watch_inode-{}", process::id()));
    fs::create_dir(&scratch)?;
    env::set_current_dir(&scratch)?;
    fs::create_dir("sub")?;
    fs::write("notes.txt", "one")?;

    // SAFETY: the loop is freed only once closed, and each handle only by `on_close`.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        // ANCHOR: steps
        let file = watch(event_loop, c"notes.txt", 0);
        let directory = watch(event_loop, c".", UV_FS_EVENT_RECURSIVE as _);
        let report = |step: &str| {
            catch_up(event_loop);
            println!("{step:<20}{:<8}{}", heard(file), heard(directory));
        };

        println!("{:<20}{:<8}directory", "", "file");
        fs::write("notes.txt", "two")?;
        report("write in place");
        fs::write("notes.tmp", "three")?;
        fs::rename("notes.tmp", "notes.txt")?;
        report("rename over it");
        fs::write("notes.txt", "four")?;
        report("write in place");
        fs::write("sub/deep.txt", "five")?;
        report("write in sub/");
        println!("file watcher active: {}", uv_is_active(file.cast()) != 0);
        // ANCHOR_END: steps

        uv_close(file.cast(), Some(on_close));
        uv_close(directory.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    env::set_current_dir("..")?; // Windows cannot remove the current directory
    fs::remove_dir_all(scratch)
}

/// Linux queues an event as the change is made. Other systems need some time.
///
/// # Safety
/// The loop is initialised, and is not running.
unsafe fn catch_up(event_loop: *mut uv_loop_t) {
    let pauses = if cfg!(target_os = "linux") { 0 } else { 10 };
    for pause in 0..=pauses {
        thread::sleep(Duration::from_millis(pause * 20));
        // SAFETY: the caller's promise.
        unsafe { uv_run(event_loop, UV_RUN_NOWAIT) };
    }
}

/// # Safety
/// The loop is initialised. The caller closes the handle with `on_close`.
unsafe fn watch(event_loop: *mut uv_loop_t, path: &CStr, flags: u32) -> *mut uv_fs_event_t {
    // SAFETY: both allocations live until `on_close`, and libuv copies the path.
    unsafe {
        let watcher = Box::into_raw(Box::new(zeroed::<uv_fs_event_t>()));
        assert_eq!(uv_fs_event_init(event_loop, watcher), 0);
        (*watcher).data = Box::into_raw(Box::new(Cell::new(false))).cast();
        let status = uv_fs_event_start(watcher, Some(on_event), path.as_ptr(), flags);
        assert_eq!(status, 0);
        watcher
    }
}

/// Whether the watcher has called back since the last time of asking.
///
/// # Safety
/// `watcher` came from `watch`, and has not been freed.
unsafe fn heard(watcher: *mut uv_fs_event_t) -> &'static str {
    // SAFETY: `data` points to a `Cell<bool>` until `on_close` frees it.
    let called = unsafe { &*(*watcher).data.cast::<Cell<bool>>() };
    if called.take() { "heard" } else { "-" }
}

unsafe extern "C" fn on_event(watcher: *mut uv_fs_event_t, _: *const c_char, _: c_int, _: c_int) {
    // SAFETY: `data` points to a `Cell<bool>` until `on_close` frees it.
    unsafe { (*(*watcher).data.cast::<Cell<bool>>()).set(true) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Cell<bool>>()));
        drop(Box::from_raw(handle.cast::<uv_fs_event_t>()));
    }
}
