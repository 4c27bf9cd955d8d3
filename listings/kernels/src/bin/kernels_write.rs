//! A write that is too big for the kernel, to a peer that never reads.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::TcpListener;

use libuv_sys2::{
    sockaddr_in, uv_buf_init, uv_close, uv_connect_t, uv_errno_t_UV_ECANCELED as UV_ECANCELED,
    uv_handle_t, uv_ip4_addr, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_get_write_queue_size, uv_tcp_connect,
    uv_tcp_init, uv_tcp_t, uv_write, uv_write_t,
};

const SIZE: usize = 64 << 20;

unsafe extern "C" fn on_connect(connect: *mut uv_connect_t, status: c_int) {
    assert_eq!(status, 0);
    // SAFETY: libuv is done with `connect`, and the stream is open. The write
    // request owns its bytes until `on_write`.
    unsafe {
        let stream = Box::from_raw(connect).handle;
        let bytes = Box::into_raw(Box::new(vec![0_u8; SIZE]));
        let buf = uv_buf_init((*bytes).as_mut_ptr().cast(), SIZE as u32);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = bytes.cast();

        // ANCHOR: write
        assert_eq!(uv_write(request, stream, &buf, 1, Some(on_write)), 0);
        match uv_stream_get_write_queue_size(stream) {
            0 => println!("queued: none of it"),
            SIZE => println!("queued: all of it"),
            _ => println!("queued: part of it"),
        }
        uv_close(stream.cast(), Some(on_close));
        println!("uv_close has returned");
        // ANCHOR_END: write
    }
}

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    match status {
        UV_ECANCELED => println!("on_write: UV_ECANCELED"),
        _ => println!("on_write: {status}"),
    }
    // SAFETY: both came from `Box::into_raw`, and libuv is done with them.
    unsafe {
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    println!("on_close");
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}

fn main() {
    // The kernel completes the connection, although this program never accepts it.
    let peer = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = peer.local_addr().unwrap().port().into();

    // SAFETY: every struct stays at its heap address until its last callback,
    // and `uv_tcp_connect` keeps no pointer to the address.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);

        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), port, &mut address), 0);
        let address = (&raw const address).cast();
        let connect = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
        assert_eq!(uv_tcp_connect(connect, tcp, address, Some(on_connect)), 0);

        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
