//! When a write happens, and when its callback does.

use std::ffi::c_int;
use std::mem::zeroed;
use std::{io, thread};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_get_write_queue_size, uv_stream_t,
    uv_tcp_init, uv_tcp_open, uv_tcp_t, uv_try_write, uv_write, uv_write_t,
};
use support::{buf_of, connected_pair, error_name, into_raw};

fn main() {
    let (socket, mut peer) = connected_pair();

    // SAFETY: the loop and the handle stay at their heap addresses until closed.
    // `uv_try_write` only reads its bytes, and keeps no pointer to them.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);
        assert_eq!(uv_tcp_open(tcp, into_raw(socket)), 0);
        let stream = tcp.cast::<uv_stream_t>();

        // ANCHOR: writes
        write(stream, "small", 5);
        write(stream, "large", 32_000_000);
        write(stream, "last", 5);

        let buf = buf_of(b"x");
        println!(
            "uv_try_write: {}",
            error_name(uv_try_write(stream, &buf, 1))
        );

        println!("the peer starts to read");
        let reader = thread::spawn(move || io::copy(&mut peer, &mut io::sink()));
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_close(tcp.cast(), Some(on_close));
        println!("the peer got {} bytes", reader.join().unwrap().unwrap());
        // ANCHOR_END: writes

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

struct Message {
    label: &'static str,
    bytes: Vec<u8>,
}

/// Writes `length` zeros, and reports on `uv_write` and the queue.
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
        let queued = uv_stream_get_write_queue_size(stream);
        let status = error_name(status);
        println!("uv_write {label}: {status}, with {queued} bytes queued");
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

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
