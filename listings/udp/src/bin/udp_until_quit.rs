//! Sends datagrams back, on a loopback port, until one of them says `quit`.

use std::ffi::{c_int, c_uint};
use std::mem::zeroed;
use std::slice;

use libuv_sys2::{
    sockaddr, sockaddr_in, uv_buf_t, uv_close, uv_handle_t, uv_ip4_addr, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_udp_bind,
    uv_udp_get_send_queue_count, uv_udp_getsockname, uv_udp_init, uv_udp_recv_start,
    uv_udp_recv_stop, uv_udp_send, uv_udp_send_t, uv_udp_t,
};
use support::buf_of;

/// More than any datagram holds, so none is cut short.
const BUFFER_BYTES: usize = 64 * 1024;
const MAX_QUEUED_REPLIES: usize = 128;

fn main() {
    let mut buffer = vec![0_u8; BUFFER_BYTES];
    // SAFETY: the socket stays at its heap address until `on_close`, and the loop
    // until it is closed. `buffer` outlives both.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), 0, &mut address), 0);
        let mut length = size_of_val(&address) as c_int;
        let name = (&raw mut address).cast();

        // ANCHOR: listen
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, socket), 0);
        (*socket).data = buffer.as_mut_ptr().cast();
        assert_eq!(uv_udp_bind(socket, name, 0), 0);
        assert_eq!(uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv)), 0);
        assert_eq!(uv_udp_getsockname(socket, name, &mut length), 0);
        println!("listening on 127.0.0.1:{}", u16::from_be(address.sin_port));
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: listen

        uv_close(socket.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` is a buffer that outlives the socket, and `buf` is ours to fill in.
    unsafe {
        (*buf).base = (*handle).data.cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

// ANCHOR: on_recv
unsafe extern "C" fn on_recv(
    socket: *mut uv_udp_t,
    nread: isize,
    buf: *const uv_buf_t,
    sender: *const sockaddr,
    _flags: c_uint,
) {
    // SAFETY: a socket that is receiving is open. The `nread` bytes in the buffer
    // and the sender's address are valid until this returns.
    unsafe {
        if nread < 0 {
            // On Windows an error stops the receiving. Elsewhere this changes nothing.
            uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv));
        } else if !sender.is_null() {
            let bytes = slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize);
            if uv_udp_get_send_queue_count(socket) < MAX_QUEUED_REPLIES {
                send(socket, bytes.to_vec(), sender);
            }
            if bytes.trim_ascii() == b"quit" {
                uv_udp_recv_stop(socket);
            }
        }
    }
}
// ANCHOR_END: on_recv

// ANCHOR: send
/// # Safety
/// `socket` is open, and `to` points to an address.
unsafe fn send(socket: *mut uv_udp_t, bytes: Vec<u8>, to: *const sockaddr) {
    // SAFETY: the request and its bytes live until `on_send`, or are freed here
    // when no callback will come. libuv copies the address.
    unsafe {
        let bytes = Box::into_raw(Box::new(bytes));
        let request = Box::into_raw(Box::new(zeroed::<uv_udp_send_t>()));
        (*request).data = bytes.cast();
        let status = uv_udp_send(request, socket, &buf_of(&*bytes), 1, to, Some(on_send));
        if status < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
        }
    }
}

unsafe extern "C" fn on_send(request: *mut uv_udp_send_t, _: c_int) {
    // SAFETY: both boxes came from `send`, and libuv is done with them.
    unsafe {
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: send

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_udp_t>()) });
}
