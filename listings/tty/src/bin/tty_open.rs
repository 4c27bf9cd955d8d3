//! Opens standard input with the handle that suits it, and shows what that does to its flags.
//!
//! Unix only: it reads the flags with `fcntl`.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_guess_handle, uv_handle_t, uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE,
    uv_handle_type_UV_TCP as UV_TCP, uv_handle_type_UV_TTY as UV_TTY, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_init, uv_tcp_open, uv_tcp_t,
    uv_tty_init, uv_tty_t,
};

// ANCHOR: open
/// Returns a stream that is ready for `uv_read_start`, if standard input can be one.
///
/// # Safety
/// The loop is initialised.
unsafe fn open_input(event_loop: *mut uv_loop_t) -> Option<*mut uv_stream_t> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        match uv_guess_handle(0) {
            UV_TTY => {
                let tty = Box::into_raw(Box::new(zeroed::<uv_tty_t>()));
                assert_eq!(uv_tty_init(event_loop, tty, 0, 0), 0);
                Some(tty.cast())
            }
            UV_NAMED_PIPE => {
                let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
                assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
                assert_eq!(uv_pipe_open(pipe, 0), 0);
                Some(pipe.cast())
            }
            UV_TCP => {
                let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
                assert_eq!(uv_tcp_init(event_loop, tcp), 0);
                assert_eq!(uv_tcp_open(tcp, 0), 0);
                Some(tcp.cast())
            }
            _ => None,
        }
    }
}
// ANCHOR_END: open

fn main() {
    // SAFETY: the loop is freed only once closed, and `fcntl` is given no pointers.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: flags
        let flags = || libc::fcntl(0, libc::F_GETFL);
        let show = |when| println!("{when}, blocking: {}", flags() & libc::O_NONBLOCK == 0);
        let at_first = flags();
        show("at first");
        if let Some(stream) = open_input(event_loop) {
            show("with a handle");
            uv_close(stream.cast(), Some(on_close));
            uv_run(event_loop, UV_RUN_DEFAULT);
            show("after uv_close");
            libc::fcntl(0, libc::F_SETFL, at_first);
        } else {
            println!("not a stream");
        }
        // ANCHOR_END: flags

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_TTY => drop(Box::from_raw(handle.cast::<uv_tty_t>())),
            UV_TCP => drop(Box::from_raw(handle.cast::<uv_tcp_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
        }
    }
}
