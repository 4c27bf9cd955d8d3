//! What the receive callback gets for a short, an empty and a long datagram.

use std::ffi::{c_int, c_uint};
use std::mem::zeroed;
use std::net::UdpSocket;
use std::slice;

use libuv_sys2::{
    sockaddr, sockaddr_in, uv_buf_t, uv_close, uv_handle_t, uv_ip4_addr, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE, uv_udp_bind,
    uv_udp_flags_UV_UDP_PARTIAL as UV_UDP_PARTIAL, uv_udp_getsockname, uv_udp_init,
    uv_udp_recv_start, uv_udp_t,
};

// ANCHOR: datagrams
const BUFFER_BYTES: usize = 8;
const DATAGRAMS: [&str; 4] = ["hello", "", "more than eight bytes", "next"];
// ANCHOR_END: datagrams

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` is a buffer that outlives the socket, and `buf` is ours to fill in.
    unsafe {
        (*buf).base = (*handle).data.cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

// ANCHOR: on_recv
unsafe extern "C" fn on_recv(
    _: *mut uv_udp_t,
    nread: isize,
    buf: *const uv_buf_t,
    sender: *const sockaddr,
    flags: c_uint,
) {
    assert!(nread >= 0);
    if sender.is_null() {
        return println!("  nread {nread}, no address");
    }
    // SAFETY: the buffer holds `nread` bytes.
    let bytes = unsafe { slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize) };
    let text = String::from_utf8_lossy(bytes);
    let partial = flags & UV_UDP_PARTIAL as c_uint != 0;
    let note = if partial { ", UV_UDP_PARTIAL" } else { "" };
    println!("  nread {nread}, an address, {text:?}{note}");
}
// ANCHOR_END: on_recv

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_udp_t>()) });
}

fn main() {
    let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
    let mut buffer = [0_u8; BUFFER_BYTES];
    // SAFETY: the socket stays at its heap address until `on_close`, and the loop
    // until it is closed. `buffer` outlives both.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, socket), 0);
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), 0, &mut address), 0);
        (*socket).data = buffer.as_mut_ptr().cast();
        let mut length = size_of_val(&address) as c_int;
        let name = (&raw mut address).cast();
        assert_eq!(uv_udp_bind(socket, name, 0), 0);
        assert_eq!(uv_udp_getsockname(socket, name, &mut length), 0);
        assert_eq!(uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv)), 0);

        let port = u16::from_be(address.sin_port);
        for text in DATAGRAMS {
            println!("the peer sends {text:?}");
            peer.send_to(text.as_bytes(), ("127.0.0.1", port)).unwrap();
            uv_run(event_loop, UV_RUN_ONCE);
        }
        uv_close(socket.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
