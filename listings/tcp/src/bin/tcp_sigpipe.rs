//! Writes to a peer that has gone. With `--as-in-c`, SIGPIPE is not ignored.
//!
//! Unix only: Windows has no SIGPIPE.

use std::env;
use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::net::{TcpListener, TcpStream};
use std::os::fd::IntoRawFd;

use libuv_sys2::{
    uv_buf_init, uv_close, uv_err_name_r, uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_handle_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t, uv_try_write,
};

fn main() {
    let (socket, peer) = connected_pair();

    // SAFETY: the loop and the handle stay at their heap addresses until closed.
    // `uv_try_write` only reads its bytes, and keeps no pointer to them.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);
        assert_eq!(uv_tcp_open(tcp, socket.into_raw_fd()), 0);
        let stream = tcp.cast::<uv_stream_t>();

        // ANCHOR: writes
        if env::args().any(|argument| argument == "--as-in-c") {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        drop(peer);

        let buf = uv_buf_init(c"x".as_ptr().cast_mut(), 1);
        let mut status = uv_try_write(stream, &buf, 1);
        println!("the first write: {}", name(status));
        while status > 0 || status == UV_EAGAIN {
            status = uv_try_write(stream, &buf, 1);
        }
        println!("a later write: {}", name(status));
        // ANCHOR_END: writes

        uv_close(tcp.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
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
