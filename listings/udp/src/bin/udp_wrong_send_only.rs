//! WRONG ON PURPOSE: keeps sending on a connected socket that is not receiving.
//!
//! Linux only: the abort follows epoll's report of a refusal.

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::UdpSocket;
use std::ptr;

use libuv_sys2::{
    sockaddr_in, uv_buf_init, uv_ip4_addr, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_udp_connect, uv_udp_init, uv_udp_send,
    uv_udp_send_t, uv_udp_t,
};

/// # Safety
/// `socket` is open and connected.
unsafe fn send(socket: *mut uv_udp_t) {
    // SAFETY: the request lives until `on_send`, and the bytes for ever.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_udp_send_t>()));
        let buf = uv_buf_init(c"ping".as_ptr().cast_mut(), 4);
        let status = uv_udp_send(request, socket, &buf, 1, ptr::null(), Some(on_send));
        assert_eq!(status, 0);
    }
}

// ANCHOR: on_send
unsafe extern "C" fn on_send(request: *mut uv_udp_send_t, status: c_int) {
    println!("on_send: {status}");
    // SAFETY: libuv is done with the request, and the socket is never closed.
    unsafe { send(Box::from_raw(request).handle) }; // WRONG: it is not receiving
}
// ANCHOR_END: on_send

fn main() {
    // Connected to itself, it keeps its port and refuses everyone else.
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    peer.connect(peer.local_addr().unwrap()).unwrap();
    let port = peer.local_addr().unwrap().port().into();
    // SAFETY: the loop and the socket are on the heap, and are never freed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, socket), 0);
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), port, &mut address), 0);
        assert_eq!(uv_udp_connect(socket, (&raw const address).cast()), 0);
        send(socket);
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}
