//! Writes to a peer that has gone. With `--as-in-c`, SIGPIPE is not ignored.
//!
//! Unix only: Windows has no SIGPIPE.

use std::env;
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_init,
    uv_tcp_open, uv_tcp_t, uv_try_write,
};
use support::{buf_of, connected_pair, error_name, into_raw};

fn main() {
    let (socket, peer) = connected_pair();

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
        if env::args().any(|argument| argument == "--as-in-c") {
            libc::signal(libc::SIGPIPE, libc::SIG_DFL);
        }
        drop(peer);

        let buf = buf_of(b"x");
        let mut status = uv_try_write(stream, &buf, 1);
        println!("the first write: {}", error_name(status));
        while status > 0 || status == UV_EAGAIN {
            status = uv_try_write(stream, &buf, 1);
        }
        println!("a later write: {}", error_name(status));
        // ANCHOR_END: writes

        uv_close(tcp.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
