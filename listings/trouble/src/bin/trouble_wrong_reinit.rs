//! WRONG ON PURPOSE: initialises a handle again, to reconnect, before its close has finished.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_tcp_init, uv_tcp_t,
};

fn main() {
    // SAFETY: none for the second init. Nothing is freed, since the run aborts.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, socket), 0);

        uv_close(socket.cast(), None);
        println!("second init: {}", uv_tcp_init(event_loop, socket));
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}
