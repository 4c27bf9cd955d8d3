//! Shows when a poll handle calls back, one iteration at a time.
//!
//! Unix only: on Windows, a poll handle takes only sockets.

use std::ffi::c_int;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start, uv_poll_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

fn main() -> io::Result<()> {
    let (mut reader, mut writer) = io::pipe()?;
    // SAFETY: the loop is freed only once closed, and the handle only by
    // `on_close`. `reader` outlives both.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        assert_eq!(uv_poll_init(event_loop, poll, reader.as_raw_fd()), 0);
        // ANCHOR: steps
        assert_eq!(uv_poll_start(poll, UV_READABLE as c_int, Some(on_ready)), 0);
        let iterate_three_times = |step: &str| {
            print!("{step}:");
            for _ in 0..3 {
                uv_run(event_loop, UV_RUN_NOWAIT);
            }
            println!();
        };

        writer.write_all(b"ab")?;
        iterate_three_times("two bytes written");
        reader.read_exact(&mut [0])?;
        iterate_three_times("one read");
        reader.read_exact(&mut [0])?;
        iterate_three_times("both read");
        drop(writer);
        iterate_three_times("writer closed");
        // ANCHOR_END: steps

        uv_close(poll.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}

extern "C" fn on_ready(_: *mut uv_poll_t, status: c_int, events: c_int) {
    assert_eq!((status, events), (0, UV_READABLE as c_int));
    print!(" readable");
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_poll_t>()) });
}
