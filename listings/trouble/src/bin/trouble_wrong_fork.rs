//! WRONG ON PURPOSE: a forked child uses its parent's loop, unless told to call `uv_loop_fork`.
//!
//! Unix only: it forks.

use std::ffi::c_int;
use std::io::Write;
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_fork, uv_loop_init, uv_loop_t,
    uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start, uv_poll_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

unsafe extern "C" fn on_readable(_: *mut uv_poll_t, _: c_int, _: c_int) {
    println!("the parent's callback runs");
}

fn main() {
    let mended = env::args().any(|argument| argument == "--loop-fork");
    let (socket, mut peer) = UnixStream::pair().unwrap();

    // SAFETY: none for the child's `uv_close` without `uv_loop_fork`. There is only one thread to
    // fork. The loop and the handle stay on the heap, and the socket open, until the loop closes.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        assert_eq!(uv_poll_init(event_loop, poll, socket.as_raw_fd()), 0);
        assert_eq!(
            uv_poll_start(poll, UV_READABLE as c_int, Some(on_readable)),
            0
        );
        uv_run(event_loop, UV_RUN_NOWAIT);

        // ANCHOR: fault
        let child = libc::fork();
        if child == 0 {
            if mended {
                assert_eq!(uv_loop_fork(event_loop), 0);
            }
            uv_close(poll.cast(), None);
            libc::_exit(0);
        }
        // ANCHOR_END: fault
        assert_eq!(libc::waitpid(child, ptr::null_mut(), 0), child);

        peer.write_all(b"hello").unwrap();
        println!("the socket is readable");
        uv_run(event_loop, UV_RUN_NOWAIT);

        uv_close(poll.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(poll));
        drop(Box::from_raw(event_loop));
    }
}
