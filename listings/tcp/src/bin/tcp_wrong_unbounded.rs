//! WRONG ON PURPOSE: stage 3 of the echo server, which
//! queues without limit for a client that does not read.

use std::ffi::c_int;
use std::mem::{ManuallyDrop, zeroed};

use libuv_sys2::{
    uv_accept, uv_buf_t, uv_close, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_is_closing,
    uv_listen, uv_loop_init, uv_loop_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown, uv_shutdown_t, uv_stream_t,
    uv_tcp_bind, uv_tcp_getsockname, uv_tcp_init, uv_tcp_t, uv_write, uv_write_t,
};
use support::{buf_of, from_sockaddr, to_sockaddr};

fn main() {
    let mut storage = to_sockaddr(([127, 0, 0, 1], 0).into()).unwrap();
    let mut length = size_of_val(&storage) as c_int;
    let name = (&raw mut storage).cast();
    // SAFETY: the loop and the listener stay at their heap addresses until
    // closed, and `name` has room for any address.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        assert_eq!(uv_tcp_bind(listener, name, 0), 0);
        assert_eq!(uv_listen(listener.cast(), 128, Some(on_connection)), 0);
        assert_eq!(uv_tcp_getsockname(listener, name, &mut length), 0);
        println!("listening on {}", from_sockaddr(name).unwrap());

        // Nothing closes the listener, so this never returns.
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}

unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    if status < 0 {
        return;
    }
    // SAFETY: the new handle stays at its heap address until `on_close` frees it.
    unsafe {
        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, client), 0);
        let stream = client.cast::<uv_stream_t>();
        if uv_accept(listener, stream) < 0
            || uv_read_start(stream, Some(on_alloc), Some(on_read)) < 0
        {
            close(stream);
        }
    }
}

unsafe extern "C" fn on_alloc(_: *mut uv_handle_t, suggested: usize, buf: *mut uv_buf_t) {
    let mut bytes = ManuallyDrop::new(Vec::<u8>::with_capacity(suggested));
    // SAFETY: `buf` is ours to fill in.
    unsafe {
        (*buf).base = bytes.as_mut_ptr().cast();
        (*buf).len = bytes.capacity() as _;
    }
}

/// Takes back the buffer that `on_alloc` lent, with whatever was read into it.
///
/// # Safety
/// These are a read callback's arguments, and it calls this once.
unsafe fn take_back(buf: *const uv_buf_t, nread: isize) -> Vec<u8> {
    // SAFETY: a buffer that is not null is `on_alloc`'s, with `nread` bytes filled.
    unsafe {
        if (*buf).base.is_null() {
            return Vec::new();
        }
        Vec::from_raw_parts((*buf).base.cast(), nread.max(0) as usize, (*buf).len as _)
    }
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: the buffer is taken back once, and a stream that is reading is open.
    unsafe {
        let bytes = take_back(buf, nread);
        match nread {
            1.. => send(stream, bytes),
            0 => {}
            _ if nread == UV_EOF as isize => finish(stream),
            _ => close(stream),
        }
    }
}
// ANCHOR_END: on_read

/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn send(stream: *mut uv_stream_t, bytes: Vec<u8>) {
    // SAFETY: the request and its bytes live until `on_write`, or are freed
    // here when no callback will come.
    unsafe {
        let bytes = Box::into_raw(Box::new(bytes));
        let buf = buf_of(&*bytes);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = bytes.cast();
        if uv_write(request, stream, &buf, 1, Some(on_write)) < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
            close(stream);
        }
    }
}

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: both boxes came from `send`. A stream's write callbacks all run
    // before its close callback.
    unsafe {
        let stream = (*request).handle;
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
        if status < 0 {
            close(stream);
        }
    }
}

// ANCHOR: finish
/// Closes the connection once all that is queued has been written.
///
/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn finish(stream: *mut uv_stream_t) {
    // SAFETY: the request lives until `on_shutdown`, or is freed here when no
    // callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));
        if uv_shutdown(request, stream, Some(on_shutdown)) < 0 {
            drop(Box::from_raw(request));
            close(stream);
        }
    }
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, _: c_int) {
    // SAFETY: the box came from `finish`, and this runs before the close callback.
    unsafe {
        close((*request).handle);
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: finish

/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn close(stream: *mut uv_stream_t) {
    // SAFETY: the caller vouches for the stream, and the test prevents a second close.
    unsafe {
        if uv_is_closing(stream.cast()) == 0 {
            uv_close(stream.cast(), Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
