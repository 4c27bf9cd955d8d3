//! Polls a path while a file there comes and goes, and prints what each callback is given.

use std::ffi::c_int;
use std::mem::zeroed;
use std::{env, fs, io, process};

use libuv_sys2::{
    uv_close, uv_fs_poll_init, uv_fs_poll_start, uv_fs_poll_t, uv_handle_t, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stat_t,
};
use support::error_name;

fn main() -> io::Result<()> {
    let scratch = env::temp_dir().join(format!("watch_stat-{}", process::id()));
    fs::create_dir(&scratch)?;
    env::set_current_dir(&scratch)?;
    // SAFETY: each struct is freed only once closed, and libuv copies the path.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        // ANCHOR: start
        let poller = Box::into_raw(Box::new(zeroed::<uv_fs_poll_t>()));
        assert_eq!(uv_fs_poll_init(event_loop, poller), 0);
        let status = uv_fs_poll_start(poller, Some(on_change), c"notes".as_ptr(), 20);
        assert_eq!(status, 0);
        // ANCHOR_END: start
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    env::set_current_dir("..")?; // Windows cannot remove the current directory
    fs::remove_dir_all(scratch)
}

// ANCHOR: on_change
unsafe extern "C" fn on_change(
    poller: *mut uv_fs_poll_t,
    status: c_int,
    old: *const uv_stat_t,
    new: *const uv_stat_t,
) {
    // SAFETY: both answers are valid until this returns.
    let (old, new) = unsafe { ((*old).st_size, (*new).st_size) };
    println!(
        "status {:<8}old size {old}, new size {new}",
        error_name(status)
    );
    match (old, new) {
        (0, 0) => fs::write("notes", "one").expect("a new file"),
        (0, _) => fs::remove_file("notes").expect("its removal"),
        (_, 0) => fs::write("notes", "three").expect("another file"),
        // SAFETY: a closing poller never calls back again, so this runs once.
        _ => unsafe { uv_close(poller.cast(), Some(on_close)) },
    }
}
// ANCHOR_END: on_change

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_fs_poll_t>()) });
}
