//! WRONG ON PURPOSE: submits a write request again before its callback.

use std::mem::zeroed;

use libuv_sys2::{
    uv_buf_init, uv_loop_init, uv_loop_t, uv_pipe, uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_write, uv_write_t,
};

unsafe extern "C" fn on_write(_: *mut uv_write_t, status: i32) {
    println!("write callback: {status}");
}

fn main() {
    // SAFETY: none for the second `uv_write`. Nothing is freed, since the run aborts.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut ends = [0; 2];
        assert_eq!(uv_pipe(ends.as_mut_ptr(), 0, 0), 0);
        let stream = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, stream, 0), 0);
        assert_eq!(uv_pipe_open(stream, ends[1]), 0);

        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        let buf = uv_buf_init(c"ping".as_ptr().cast_mut(), 4);
        for _ in 0..2 {
            let status = uv_write(request, stream.cast(), &buf, 1, Some(on_write));
            println!("uv_write: {status}");
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
    }
}
