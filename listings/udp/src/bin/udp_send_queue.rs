//! When a datagram leaves, where its error is reported, and what closing cancels.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::net::UdpSocket;
use std::ptr;

use libuv_sys2::{
    sockaddr_in, uv_close, uv_handle_t, uv_ip4_addr, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_udp_connect, uv_udp_init, uv_udp_send,
    uv_udp_send_t, uv_udp_t, uv_udp_try_send,
};
use support::{buf_of, error_name};

static TOO_LONG: [u8; 70_000] = [0; 70_000];

/// # Safety
/// `socket` is open and connected.
unsafe fn send(socket: *mut uv_udp_t, label: &'static CStr, bytes: &'static [u8]) {
    // SAFETY: the request lives until `on_send`, and the label and bytes for ever.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_udp_send_t>()));
        (*request).data = label.as_ptr().cast_mut().cast();
        let status = uv_udp_send(
            request,
            socket,
            &buf_of(bytes),
            1,
            ptr::null(),
            Some(on_send),
        );
        println!("uv_udp_send {label:?}: {}", error_name(status));
        if status < 0 {
            drop(Box::from_raw(request)); // no callback will come
        }
    }
}

unsafe extern "C" fn on_send(request: *mut uv_udp_send_t, status: c_int) {
    // SAFETY: `data` is a static C string, and the box came from `send`.
    unsafe {
        let label = CStr::from_ptr((*request).data.cast());
        println!("  on_send {label:?}: {}", error_name(status));
        drop(Box::from_raw(request));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_udp_t>()) });
}

fn main() {
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = peer.local_addr().unwrap().port().into();
    // SAFETY: the socket stays at its heap address until `on_close`, and the loop
    // until it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        // ANCHOR: connect
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, socket), 0);
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), port, &mut address), 0);
        assert_eq!(uv_udp_connect(socket, (&raw const address).cast()), 0);
        // ANCHOR_END: connect

        // ANCHOR: sends
        send(socket, c"too long", &TOO_LONG);
        uv_run(event_loop, UV_RUN_DEFAULT);

        send(socket, c"first", b"first");
        send(socket, c"second", b"second");
        let status = uv_udp_try_send(socket, &buf_of(b"third"), 1, ptr::null());
        println!("uv_udp_try_send: {}", error_name(status));
        println!("uv_close");
        uv_close(socket.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: sends

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
