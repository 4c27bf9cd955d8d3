//! Giving up on a connection attempt, and the callback that still comes.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::TcpListener;

use libuv_sys2::{
    uv_cancel, uv_close, uv_connect_t, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_tcp_connect, uv_tcp_init, uv_tcp_t,
    uv_timer_init, uv_timer_start, uv_timer_t,
};
use support::{error_name, to_sockaddr};

// ANCHOR: callbacks
unsafe extern "C" fn on_timeout(timer: *mut uv_timer_t) {
    // SAFETY: `data` is the connect request. The loop has not polled, so it is
    // still in flight and its socket is open. This timer fires once.
    unsafe {
        let request = (*timer).data.cast::<uv_connect_t>();
        println!("uv_cancel: {}", error_name(uv_cancel(request.cast())));
        uv_close((*request).handle.cast(), Some(on_socket_close));
        uv_close(timer.cast(), Some(on_timer_close));
    }
    println!("uv_close returned");
}

unsafe extern "C" fn on_connect(request: *mut uv_connect_t, status: c_int) {
    println!("on_connect: {}", error_name(status));
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_socket_close(handle: *mut uv_handle_t) {
    println!("on_socket_close");
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}

unsafe extern "C" fn on_timer_close(handle: *mut uv_handle_t) {
    println!("on_timer_close");
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
}
// ANCHOR_END: callbacks

fn main() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = to_sockaddr(listener.local_addr().unwrap()).unwrap();

    // SAFETY: each struct stays at its heap address until its last callback, and
    // the loop until it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let address = (&raw const address).cast();

        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        let request = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
        assert_eq!(uv_tcp_init(event_loop, socket), 0);
        let status = uv_tcp_connect(request, socket, address, Some(on_connect));
        assert_eq!(status, 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = request.cast();
        // With no time allowed, the timer fires before the loop polls for an answer.
        assert_eq!(uv_timer_start(timer, Some(on_timeout), 0, 0), 0);

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
