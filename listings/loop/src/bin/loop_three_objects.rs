//! A loop, a handle and a request: when a timer fires, ask whether `.` exists.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_fs_req_cleanup, uv_fs_stat, uv_fs_t, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start,
    uv_timer_t,
};

fn main() {
    // SAFETY: zero is a valid value for libuv's structs. Each stays at its heap
    // address until libuv is done with it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        assert_eq!(uv_timer_start(timer, Some(on_timer), 0, 0), 0);

        println!("loop: running");
        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        println!("loop: freed");
    }
}

// ANCHOR: request
unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    println!("handle: fired");
    // SAFETY: the timer is open, and the request lives until `on_stat` frees it.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        (*request).data = timer.cast();
        let status = uv_fs_stat((*timer).loop_, request, c".".as_ptr(), Some(on_stat));
        assert_eq!(status, 0);
    }
    println!("request: submitted");
}

unsafe extern "C" fn on_stat(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request, and `data` is the still open timer.
    unsafe {
        println!("request: finished with result {}", (*request).result);
        uv_close((*request).data.cast(), Some(on_close));
        uv_fs_req_cleanup(request);
        drop(Box::from_raw(request));
    }
    println!("request: freed");
}
// ANCHOR_END: request

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
    println!("handle: freed");
}
