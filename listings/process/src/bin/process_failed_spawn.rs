//! A spawn that fails still leaves a handle to close.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_errno_t_UV_EBUSY as UV_EBUSY, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_process_get_pid, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn,
};
use support::error_name;

fn main() {
    // SAFETY: the options outlive `uv_spawn`. Each handle is freed by its close
    // callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let mut args = [c"./no-such-program".as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.exit_cb = Some(on_exit);

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        let pid = uv_process_get_pid(process);
        println!("uv_spawn: {}, pid {pid}", error_name(status));
        uv_run(event_loop, UV_RUN_DEFAULT);
        let status = uv_loop_close(event_loop);
        println!("uv_loop_close: {}", error_name(status));
        assert_eq!(status, UV_EBUSY);

        uv_close(process.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        let status = uv_loop_close(event_loop);
        println!("uv_loop_close after uv_close: {status}");
        // ANCHOR_END: main

        assert_eq!(status, 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_exit(_: *mut uv_process_t, _: i64, _: c_int) {
    println!("on_exit");
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}
