//! What `uv_close` does to the requests of a stream.

use std::ffi::c_int;
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown, uv_shutdown_t, uv_stream_t,
    uv_tcp_init, uv_tcp_open, uv_tcp_t, uv_write, uv_write_t,
};
use support::{buf_of, connected_pair, error_name, into_raw};

fn main() {
    let (socket, _peer) = connected_pair();

    // SAFETY: the loop, the handle and the request stay at their heap addresses
    // until their last callbacks, none of which runs before `uv_run`.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);
        assert_eq!(uv_tcp_open(tcp, into_raw(socket)), 0);
        let stream = tcp.cast::<uv_stream_t>();
        let request = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));

        // ANCHOR: question
        write(stream, "A", 5);
        write(stream, "B", 32_000_000);
        assert_eq!(uv_shutdown(request, stream, Some(on_shutdown)), 0);
        write(stream, "C", 5);
        uv_close(tcp.cast(), Some(on_close));
        write(stream, "D", 5);
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: question

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

struct Message {
    label: &'static str,
    bytes: Vec<u8>,
}

/// Writes `length` zeros, and reports what `uv_write` did.
///
/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn write(stream: *mut uv_stream_t, label: &'static str, length: usize) {
    // SAFETY: the request and its message live until `on_write`, or are freed
    // here when no callback will come.
    unsafe {
        let bytes = vec![0; length];
        let message = Box::into_raw(Box::new(Message { label, bytes }));
        let buf = buf_of(&(*message).bytes);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = message.cast();
        let status = uv_write(request, stream, &buf, 1, Some(on_write));
        if status < 0 {
            drop(Box::from_raw(message));
            drop(Box::from_raw(request));
        }
        println!("uv_write {label}: {}", error_name(status));
    }
}

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: both boxes came from `write`, and libuv is done with them.
    let message = unsafe {
        let message = Box::from_raw((*request).data.cast::<Message>());
        drop(Box::from_raw(request));
        message
    };
    println!("on_write {}: {}", message.label, error_name(status));
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, status: c_int) {
    println!("on_shutdown: {}", error_name(status));
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    println!("on_close");
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
