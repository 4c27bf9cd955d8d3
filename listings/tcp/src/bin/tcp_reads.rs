//! Three writes on one side of a connection, and the reads on the other.

use std::io::Write;
use std::mem::zeroed;
use std::net::TcpStream;
use std::slice;

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_read_start, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t,
};
use support::{connected_pair, into_raw};

// ANCHOR: reads
const BUFFER_SIZE: usize = 12;

fn send(mut peer: TcpStream) {
    for message in ["one\n", "two\n", "three\n"] {
        peer.write_all(message.as_bytes()).unwrap();
        println!("wrote {message:?}");
    }
}

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    if nread > 0 {
        // SAFETY: libuv has put `nread` bytes in the buffer from `on_alloc`.
        let bytes = unsafe { slice::from_raw_parts((*buf).base.cast(), nread as usize) };
        println!("read {:?}", String::from_utf8_lossy(bytes));
    } else if nread < 0 {
        assert_eq!(nread, UV_EOF as isize);
        // SAFETY: no read callback follows the end of the stream.
        unsafe { uv_close(stream.cast(), Some(on_close)) };
    }
}
// ANCHOR_END: reads

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _suggested: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` points to `BUFFER_SIZE` bytes until `on_close` frees them.
    unsafe { *buf = uv_buf_init((*handle).data.cast(), BUFFER_SIZE as u32) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<[u8; BUFFER_SIZE]>()));
        drop(Box::from_raw(handle.cast::<uv_tcp_t>()));
    }
}

fn main() {
    let (accepted, peer) = connected_pair();
    send(peer);
    // Wait until all 14 bytes have arrived, so that every run reads the same.
    while accepted.peek(&mut [0; 14]).unwrap() < 14 {}

    // SAFETY: the socket and its buffer stay where they are until `on_close`, and
    // the loop until it is closed. The handle takes over the descriptor.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, socket), 0);
        assert_eq!(uv_tcp_open(socket, into_raw(accepted)), 0);
        (*socket).data = Box::into_raw(Box::new([0u8; BUFFER_SIZE])).cast();
        let status = uv_read_start(socket.cast(), Some(on_alloc), Some(on_read));
        assert_eq!(status, 0);

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
