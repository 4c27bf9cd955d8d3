//! Sends a TCP connection through an IPC pipe. One process plays both parent and worker.
//!
//! Unix only: it passes a descriptor over a Unix socket.

use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::os::fd::IntoRawFd;
use std::os::unix::net::UnixStream;

use libuv_sys2::{
    uv_accept, uv_buf_t, uv_close, uv_handle_t, uv_handle_type_UV_TCP as UV_TCP, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_pipe_init, uv_pipe_open, uv_pipe_pending_count,
    uv_pipe_pending_type, uv_pipe_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t,
    uv_try_write, uv_write_t, uv_write2,
};
use support::{buf_of, connected_pair, into_raw};

const BUFFER_BYTES: usize = 64;

fn main() -> io::Result<()> {
    let (accepted, peer) = connected_pair();
    let mut buffer = [0_u8; BUFFER_BYTES];
    let ends = <[_; 2]>::from(UnixStream::pair()?);
    // SAFETY: the byte is static, and `buffer` outlives the loop. The request and each
    // handle are freed by their last callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, client), 0);
        assert_eq!(uv_tcp_open(client, into_raw(accepted)), 0);

        // ANCHOR: open
        let [parent, worker] = ends.map(|end| {
            let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, pipe, 1), 0);
            assert_eq!(uv_pipe_open(pipe, end.into_raw_fd()), 0);
            pipe.cast::<uv_stream_t>()
        });
        (*worker).data = (&raw mut buffer).cast();
        assert_eq!(uv_read_start(worker, Some(on_alloc), Some(on_channel)), 0);
        // ANCHOR_END: open

        // ANCHOR: pass
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = client.cast();
        let byte = buf_of(b".");
        let status = uv_write2(request, parent, &byte, 1, client.cast(), Some(on_passed));
        assert_eq!(status, 0);
        // ANCHOR_END: pass

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    println!("the client reads: {}", io::read_to_string(peer)?);
    Ok(())
}

// ANCHOR: on_passed
unsafe extern "C" fn on_passed(request: *mut uv_write_t, status: c_int) {
    println!("sent, with status {status}");
    // SAFETY: the box came from `main`, and nothing else closes the client or this pipe.
    unsafe {
        uv_close((*request).data.cast(), Some(on_close));
        uv_close((*request).handle.cast(), Some(on_close));
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: on_passed

// ANCHOR: on_channel
unsafe extern "C" fn on_channel(channel: *mut uv_stream_t, nread: isize, _: *const uv_buf_t) {
    // SAFETY: a pipe that is reading is open, and `on_close` frees each new handle.
    unsafe {
        while uv_pipe_pending_count(channel.cast()) > 0 {
            assert_eq!(uv_pipe_pending_type(channel.cast()), UV_TCP);
            let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
            assert_eq!(uv_tcp_init((*channel).loop_, client), 0);
            assert_eq!(uv_accept(channel, client.cast()), 0);
            // A new connection has room for this much.
            assert_eq!(uv_try_write(client.cast(), &buf_of(b"hello"), 1), 5);
            uv_close(client.cast(), Some(on_close));
        }
        if nread < 0 {
            uv_close(channel.cast(), Some(on_close));
        }
    }
}
// ANCHOR_END: on_channel

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` points to the buffer in `main`, and `buf` is ours to fill in.
    unsafe {
        (*buf).base = (*handle).data.cast();
        (*buf).len = BUFFER_BYTES;
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_TCP => drop(Box::from_raw(handle.cast::<uv_tcp_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
        }
    }
}
