//! Counts the pool's threads before and after the first job. An argument sets the size.
//!
//! Linux only: it looks for the threads in `/proc`.

#[cfg(not(target_os = "linux"))]
compile_error!("this program needs Linux's /proc");

use std::ffi::c_int;
use std::mem::zeroed;
use std::{env, fs};

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_work_t,
};

/// How many threads of this process Linux knows by the name of a worker.
fn workers() -> usize {
    fs::read_dir("/proc/self/task")
        .expect("Linux's /proc")
        .filter_map(|task| fs::read(task.ok()?.path().join("comm")).ok())
        .filter(|name| name == b"libuv-worker\n")
        .count()
}

unsafe extern "C" fn on_work(_request: *mut uv_work_t) {}

unsafe extern "C" fn on_done(request: *mut uv_work_t, _status: c_int) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

// ANCHOR: main
fn main() {
    if let Some(size) = env::args_os().nth(1) {
        // SAFETY: no other thread exists yet, so none is reading the environment.
        unsafe { env::set_var("UV_THREADPOOL_SIZE", size) };
    }
    // SAFETY: the request lives until `on_done`, and the loop until it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let before = workers();

        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_done));
        assert_eq!(status, 0);
        println!(
            "workers: {before} before the first job, {} after",
            workers()
        );

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
// ANCHOR_END: main
