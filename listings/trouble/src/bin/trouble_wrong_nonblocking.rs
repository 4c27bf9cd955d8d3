//! WRONG ON PURPOSE: opens standard output as a stream, and later prints to it.
//!
//! Unix only: the fault lies in the `O_NONBLOCK` flag of a shared descriptor.

#[cfg(not(unix))]
compile_error!("this fault needs Unix");

use std::io::{self, IsTerminal};
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe_init, uv_pipe_open, uv_pipe_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

fn main() {
    assert!(!io::stdout().is_terminal(), "send the output to a pipe");

    // SAFETY: the loop and the handle stay on the heap until the loop has closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let output = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, output, 0), 0);
        assert_eq!(uv_pipe_open(output, 1), 0);
        uv_close(output.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(output));
        drop(Box::from_raw(event_loop));
    }
    println!("{}", "more than a pipe holds\n".repeat(100_000));
}
