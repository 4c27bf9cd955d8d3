//! WRONG ON PURPOSE: makes a handle while a spawn that failed early is still closing.

use std::ffi::c_void;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_process_options_t,
    uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn,
    uv_stdio_container_t, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD, uv_timer_init, uv_timer_t,
    uv_walk,
};
use support::error_name;

fn main() {
    // SAFETY: the options outlive `uv_spawn`, and nothing is freed while libuv
    // can still reach it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let mut stdin = zeroed::<uv_stdio_container_t>();
        stdin.flags = UV_INHERIT_FD;
        stdin.data.fd = -1;
        let mut args = [c"true".as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.stdio = &raw mut stdin;
        options.stdio_count = 1;

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        println!("uv_spawn: {}", error_name(status));
        uv_close(process.cast(), Some(on_close));

        // WRONG: the process handle has not finished closing.
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        println!("handles before uv_run: {}", count_handles(event_loop));
        uv_run(event_loop, UV_RUN_DEFAULT);
        println!("handles after uv_run: {}", count_handles(event_loop));
        println!("uv_loop_close: {}", uv_loop_close(event_loop));
        // ANCHOR_END: main

        drop(Box::from_raw(timer));
        drop(Box::from_raw(event_loop));
    }
}

/// # Safety
/// The loop is initialised.
unsafe fn count_handles(event_loop: *mut uv_loop_t) -> u32 {
    let mut count = 0_u32;
    // SAFETY: `count` outlives the walk.
    unsafe { uv_walk(event_loop, Some(on_walk), (&raw mut count).cast()) };
    count
}

unsafe extern "C" fn on_walk(_: *mut uv_handle_t, count: *mut c_void) {
    // SAFETY: `count_handles` passes a pointer to its `u32`.
    unsafe { *count.cast::<u32>() += 1 };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}
