//! WRONG ON PURPOSE: accepts a connection into a handle of another loop.
//!
//! Unix only: the assertion is in libuv's code for Unix.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::{TcpListener, TcpStream};
use std::os::fd::IntoRawFd;

use libuv_sys2::{
    uv_accept, uv_listen, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE,
    uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t,
};

fn main() {
    let socket = TcpListener::bind("127.0.0.1:0").unwrap();
    let _client = TcpStream::connect(socket.local_addr().unwrap()).unwrap();
    // SAFETY: every struct is on the heap, and none is freed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        let other_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        assert_eq!(uv_loop_init(other_loop), 0);
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        (*listener).data = other_loop.cast();
        assert_eq!(uv_tcp_open(listener, socket.into_raw_fd()), 0);
        assert_eq!(uv_listen(listener.cast(), 1, Some(on_connection)), 0);
        uv_run(event_loop, UV_RUN_ONCE);
    }
}

// ANCHOR: wrong
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, _: c_int) {
    // SAFETY: none. `uv_accept` needs both handles to be on one loop.
    unsafe {
        let other_loop = (*listener).data.cast::<uv_loop_t>();
        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(other_loop, client), 0);
        uv_accept(listener, client.cast());
    }
}
// ANCHOR_END: wrong
