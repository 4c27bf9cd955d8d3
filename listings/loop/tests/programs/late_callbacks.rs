//! Callbacks that come in another phase, or later, than the usual rule suggests.
#![cfg(unix)]

use std::cell::RefCell;
use std::io;
use std::mem::zeroed;
use std::os::fd::IntoRawFd;

use libuv_sys2::{
    uv_backend_timeout, uv_buf_init, uv_check_init, uv_check_start, uv_check_t, uv_close,
    uv_fs_poll_init, uv_fs_poll_start, uv_fs_poll_t, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_prepare_init, uv_prepare_start,
    uv_prepare_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT, uv_stat_t, uv_write, uv_write_t,
};

thread_local!(static LOG: RefCell<Vec<&'static str>> = const { RefCell::new(Vec::new()) });

fn log(event: &'static str) {
    LOG.with_borrow_mut(|log| log.push(event));
}

/// # Safety
/// `T` is one of libuv's structs.
unsafe fn allocate<T>() -> *mut T {
    // SAFETY: zero is a valid value for each of them.
    Box::into_raw(Box::new(unsafe { zeroed() }))
}

unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the caller names the right type, and libuv is done with the handle.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

/// # Safety
/// `pipe` is open.
unsafe fn write(pipe: *mut uv_pipe_t) {
    // SAFETY: the byte is static, and `on_written` frees the request.
    unsafe {
        let byte = uv_buf_init(c"x".as_ptr().cast_mut(), 1);
        let status = uv_write(allocate(), pipe.cast(), &byte, 1, Some(on_written));
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_written(request: *mut uv_write_t, status: i32) {
    log(if status == 0 { "written" } else { "failed" });
    // SAFETY: it came from a `Box`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_prepare(prepare: *mut uv_prepare_t) {
    log("prepare");
    // SAFETY: `data` is the pipe, which is open until the check phase.
    unsafe {
        write((*prepare).data.cast());
        uv_close(prepare.cast(), Some(on_close::<uv_prepare_t>));
    }
}

unsafe extern "C" fn on_check(check: *mut uv_check_t) {
    log("check");
    // SAFETY: `data` is the open pipe. Closing stops the watcher, so this runs once.
    unsafe {
        write((*check).data.cast());
        uv_close((*check).data.cast(), Some(on_close::<uv_pipe_t>));
        uv_close(check.cast(), Some(on_close::<uv_check_t>));
    }
}

#[test]
fn a_write_calls_back_before_between_or_after_prepare_and_check() {
    let (_reader, writer) = io::pipe().unwrap();
    // SAFETY: every struct stays at its heap address until its last callback.
    unsafe {
        let event_loop = allocate::<uv_loop_t>();
        assert_eq!(uv_loop_init(event_loop), 0);
        let pipe = allocate::<uv_pipe_t>();
        assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
        assert_eq!(uv_pipe_open(pipe, writer.into_raw_fd()), 0);
        let prepare = allocate::<uv_prepare_t>();
        assert_eq!(uv_prepare_init(event_loop, prepare), 0);
        (*prepare).data = pipe.cast();
        assert_eq!(uv_prepare_start(prepare, Some(on_prepare)), 0);
        let check = allocate::<uv_check_t>();
        assert_eq!(uv_check_init(event_loop, check), 0);
        (*check).data = pipe.cast();
        assert_eq!(uv_check_start(check, Some(on_check)), 0);
        write(pipe);

        // In a single iteration, only the closing phase can follow check with a write callback.
        assert_eq!(uv_run(event_loop, UV_RUN_NOWAIT), 0);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    let expected = ["written", "prepare", "written", "check", "written"];
    assert_eq!(LOG.take(), expected);
}

unsafe extern "C" fn ignore(
    _: *mut uv_fs_poll_t,
    _: i32,
    _: *const uv_stat_t,
    _: *const uv_stat_t,
) {
}

#[test]
fn closing_a_path_poller_lets_the_loop_sleep_until_its_stat_is_over() {
    // SAFETY: both structs stay at their heap addresses until they are closed.
    unsafe {
        let event_loop = allocate::<uv_loop_t>();
        assert_eq!(uv_loop_init(event_loop), 0);
        let [idle, busy] = [(); 2].map(|()| allocate::<uv_fs_poll_t>());
        assert_eq!(uv_fs_poll_init(event_loop, idle), 0);
        assert_eq!(uv_fs_poll_init(event_loop, busy), 0);

        // One that has no `stat` under way closes like any handle.
        uv_close(idle.cast(), Some(on_close::<uv_fs_poll_t>));
        assert_eq!(uv_run(event_loop, UV_RUN_NOWAIT), 0);

        assert_eq!(uv_fs_poll_start(busy, Some(ignore), c".".as_ptr(), 1000), 0);
        uv_close(busy.cast(), Some(on_close::<uv_fs_poll_t>));
        assert_eq!(uv_backend_timeout(event_loop), -1);

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
