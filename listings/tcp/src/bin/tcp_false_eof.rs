//! Reads the replies of two servers in turn, and is told of an end that has not come.

use std::ffi::{c_char, c_int};
use std::io::{Read, Write};
use std::mem::zeroed;
use std::net::TcpListener;
use std::{ptr, slice};

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_connect_t, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown, uv_shutdown_t, uv_stream_t,
    uv_tcp_connect, uv_tcp_init, uv_tcp_t,
};
use support::to_sockaddr;

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: `data` is null or the second socket, which stays open until it has
    // been read. libuv has put `nread` bytes in the buffer.
    unsafe {
        let next = (*stream).data.cast::<uv_stream_t>();
        let name = if next.is_null() { "second" } else { "first" };
        if nread > 0 {
            let bytes = slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize);
            println!("{name}: {}", bytes.escape_ascii());
            if !next.is_null() {
                assert_eq!(uv_read_start(next, Some(on_alloc), Some(on_read)), 0);
            }
        } else if nread == UV_EOF as isize && (*buf).base.is_null() {
            println!("{name}: EOF with no buffer, so read again");
            assert_eq!(uv_read_start(stream, Some(on_alloc), Some(on_read)), 0);
        } else if nread < 0 {
            assert_eq!(nread, UV_EOF as isize);
            println!("{name}: EOF");
            uv_close(stream.cast(), Some(on_close));
        }
    }
}
// ANCHOR_END: on_read

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the loop's `data` is a buffer of this size, which outlives it.
    unsafe { *buf = uv_buf_init((*(*handle).loop_).data.cast::<c_char>(), 64) };
}

/// Half-closes, as a client does after its request.
unsafe extern "C" fn on_connect(request: *mut uv_connect_t, status: c_int) {
    assert_eq!(status, 0);
    // SAFETY: libuv is done with this request. The new one lives until `on_shutdown`.
    unsafe {
        let socket = (*request).handle;
        drop(Box::from_raw(request));
        let shutdown = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));
        assert_eq!(uv_shutdown(shutdown, socket, Some(on_shutdown)), 0);
    }
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, status: c_int) {
    assert_eq!(status, 0);
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}

fn main() {
    let servers = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let mut buffer = [0_u8; 64];
    // SAFETY: each struct stays at its heap address until its last callback, and
    // the loop until it is closed. `buffer` outlives them all.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        (*event_loop).data = ptr::from_mut(&mut buffer).cast();
        let [first, second] = servers.each_ref().map(|server| {
            let address = to_sockaddr(server.local_addr().unwrap()).unwrap();
            let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
            let request = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
            assert_eq!(uv_tcp_init(event_loop, socket), 0);
            let address = (&raw const address).cast();
            let status = uv_tcp_connect(request, socket, address, Some(on_connect));
            assert_eq!(status, 0);
            socket.cast::<uv_stream_t>()
        });
        uv_run(event_loop, UV_RUN_DEFAULT);

        // Both servers reply and close before the loop polls again.
        for server in servers {
            let (mut client, _) = server.accept().unwrap();
            client.read_to_end(&mut Vec::new()).unwrap();
            client.write_all(b"a reply").unwrap();
        }
        (*first).data = second.cast();
        assert_eq!(uv_read_start(first, Some(on_alloc), Some(on_read)), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
