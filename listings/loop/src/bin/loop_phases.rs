//! One callback in every phase of the loop.

use std::mem::zeroed;

use libuv_sys2::{
    uv_async_init, uv_async_send, uv_async_t, uv_buf_init, uv_check_init, uv_check_start,
    uv_check_t, uv_close, uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_t, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_pipe, uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_prepare_init,
    uv_prepare_start, uv_prepare_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_timer_init, uv_timer_start, uv_timer_t, uv_write, uv_write_t,
};

/// # Safety
/// `handle` came from a `Box<T>`.
unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the caller names the right type, and libuv is done with the handle.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

/// Prints the name in the handle's `data`, and closes the handle.
unsafe extern "C" fn announce<T>(handle: *mut T) {
    // SAFETY: `T` is a handle type, and `data` came from a `Box<&str>`. A closing
    // handle never calls back again, so this runs once.
    unsafe {
        let handle = handle.cast::<uv_handle_t>();
        println!("{}", Box::from_raw((*handle).data.cast::<&str>()));
        uv_close(handle, Some(on_close::<T>));
    }
}

unsafe extern "C" fn on_written(request: *mut uv_write_t, status: i32) {
    assert_eq!(status, 0);
    println!("pending");
    // SAFETY: the pipe is open, and libuv is done with the request.
    unsafe {
        uv_close((*request).handle.cast(), Some(on_pipe_close));
        drop(Box::from_raw(request));
    }
}

unsafe extern "C" fn on_pipe_close(handle: *mut uv_handle_t) {
    println!("closing");
    // SAFETY: it came from a `Box<uv_pipe_t>`.
    unsafe { on_close::<uv_pipe_t>(handle) };
}

unsafe extern "C" fn on_first_timer(timer: *mut uv_timer_t) {
    println!("timers, before the first iteration");
    // SAFETY: the timer is open.
    assert_eq!(unsafe { uv_timer_start(timer, Some(announce), 0, 0) }, 0);
}

/// A zeroed handle on the heap, with `name` behind its `data`.
///
/// # Safety
/// `T` is one of libuv's handle types.
unsafe fn named<T>(name: &'static str) -> *mut T {
    // SAFETY: zero is a valid value for a handle, and every handle starts with `data`.
    unsafe {
        let handle = Box::into_raw(Box::new(zeroed::<T>()));
        (*handle.cast::<uv_handle_t>()).data = Box::into_raw(Box::new(name)).cast();
        handle
    }
}

fn main() {
    // SAFETY: every struct stays at its heap address until its last callback.
    // The bytes written are static, and libuv only reads them.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let timer = named::<uv_timer_t>("timers");
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        assert_eq!(uv_timer_start(timer, Some(on_first_timer), 0, 0), 0);

        // An async handle that is sent a wake-up calls back in the poll.
        let wake_up = named::<uv_async_t>("poll");
        assert_eq!(uv_async_init(event_loop, wake_up, Some(announce)), 0);
        assert_eq!(uv_async_send(wake_up), 0);

        // ANCHOR: watchers
        let check = named::<uv_check_t>("check");
        assert_eq!(uv_check_init(event_loop, check), 0);
        assert_eq!(uv_check_start(check, Some(announce)), 0);

        let prepare = named::<uv_prepare_t>("prepare");
        assert_eq!(uv_prepare_init(event_loop, prepare), 0);
        assert_eq!(uv_prepare_start(prepare, Some(announce)), 0);

        let idle = named::<uv_idle_t>("idle");
        assert_eq!(uv_idle_init(event_loop, idle), 0);
        assert_eq!(uv_idle_start(idle, Some(announce)), 0);
        // ANCHOR_END: watchers

        // A small write finishes at once, and its callback waits for the pending phase.
        let mut ends = [0; 2];
        assert_eq!(uv_pipe(ends.as_mut_ptr(), 0, 0), 0);
        let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
        assert_eq!(uv_pipe_open(pipe, ends[1]), 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        let byte = uv_buf_init(c"x".as_ptr().cast_mut(), 1);
        assert_eq!(
            uv_write(request, pipe.cast(), &byte, 1, Some(on_written)),
            0
        );

        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(libc::close(ends[0]), 0);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
