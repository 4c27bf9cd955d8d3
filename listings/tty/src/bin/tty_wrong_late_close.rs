//! WRONG ON PURPOSE: closes a stopped poll handle after its descriptor's number was reused.
//!
//! Linux only: the fault is in libuv's use of epoll.

use std::ffi::c_int;
use std::io::{self, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_is_active, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start, uv_poll_stop, uv_poll_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

fn main() -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and each handle only by `on_close`.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let iterate = |step: &str| {
            print!("{step}:");
            uv_run(event_loop, UV_RUN_NOWAIT);
            println!();
        };

        // ANCHOR: steps
        let (first, _writer) = io::pipe()?;
        let number = first.as_raw_fd();
        let old = start_polling(event_loop, number);
        uv_poll_stop(old);
        drop(first); // WRONG: `old` has yet to be closed

        let (second, mut writer) = io::pipe()?;
        println!("same number: {}", second.as_raw_fd() == number);
        let new = start_polling(event_loop, second.as_raw_fd());
        writer.write_all(b"never read")?;
        iterate("before the old handle closes");
        uv_close(old.cast(), Some(on_close));
        iterate("after");
        println!("new handle active: {}", uv_is_active(new.cast()) != 0);
        // ANCHOR_END: steps

        uv_close(new.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}

/// # Safety
/// The loop is initialised. The caller closes the handle with `on_close`.
unsafe fn start_polling(event_loop: *mut uv_loop_t, fd: c_int) -> *mut uv_poll_t {
    // SAFETY: the handle stays at its heap address until `on_close` frees it.
    unsafe {
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        assert_eq!(uv_poll_init(event_loop, poll, fd), 0);
        assert_eq!(uv_poll_start(poll, UV_READABLE as c_int, Some(on_ready)), 0);
        poll
    }
}

extern "C" fn on_ready(_: *mut uv_poll_t, status: c_int, events: c_int) {
    assert_eq!((status, events), (0, UV_READABLE as c_int));
    print!(" readable");
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_poll_t>()) });
}
