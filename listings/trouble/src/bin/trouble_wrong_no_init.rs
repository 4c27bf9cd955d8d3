//! WRONG ON PURPOSE: closes a handle whose init failed.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_init, uv_loop_t, uv_poll_init, uv_poll_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

fn main() {
    // SAFETY: none for `uv_close`. The loop and the handle stay on the heap until the end.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: fault
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        let status = uv_poll_init(event_loop, poll, -1);
        println!("uv_poll_init: {status}");
        uv_close(poll.cast(), None);
        // ANCHOR_END: fault

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(poll));
        drop(Box::from_raw(event_loop));
    }
}
