//! When a write happens, and when its callback does.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::net::{TcpListener, TcpStream};
use std::{io, thread};

use libuv_sys2::{
    uv_buf_init, uv_close, uv_err_name_r, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_os_sock_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_stream_get_write_queue_size, uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t, uv_try_write,
    uv_write, uv_write_t,
};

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

        let buf = uv_buf_init(c"x".as_ptr().cast_mut(), 1);
        println!("uv_try_write: {}", name(uv_try_write(stream, &buf, 1)));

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
        let buf = uv_buf_init((*message).bytes.as_mut_ptr().cast(), length as u32);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = message.cast();
        let status = uv_write(request, stream, &buf, 1, Some(on_write));
        if status < 0 {
            drop(Box::from_raw(message));
            drop(Box::from_raw(request));
        }
        let queued = uv_stream_get_write_queue_size(stream);
        println!(
            "uv_write {label}: {}, with {queued} bytes queued",
            name(status)
        );
    }
}

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: both boxes came from `write`, and libuv is done with them.
    let message = unsafe {
        let message = Box::from_raw((*request).data.cast::<Message>());
        drop(Box::from_raw(request));
        message
    };
    println!("on_write {}: {}", message.label, name(status));
}

/// The two ends of one connection.
fn connected_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let peer = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (listener.accept().unwrap().0, peer)
}

/// The name of a status, such as `EPIPE`, or `0`.
fn name(status: c_int) -> String {
    if status >= 0 {
        return status.to_string();
    }
    let mut text = [0; 32];
    // SAFETY: libuv writes a C string of at most `text.len()` bytes into `text`.
    let text = unsafe { CStr::from_ptr(uv_err_name_r(status, text.as_mut_ptr(), text.len())) };
    text.to_string_lossy().into_owned()
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}

/// Gives up a socket, in the form that `uv_tcp_open` takes.
fn into_raw(socket: TcpStream) -> uv_os_sock_t {
    #[cfg(unix)]
    return std::os::fd::IntoRawFd::into_raw_fd(socket);
    #[cfg(windows)]
    return std::os::windows::io::IntoRawSocket::into_raw_socket(socket) as _;
}
