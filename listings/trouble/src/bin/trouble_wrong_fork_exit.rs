//! WRONG ON PURPOSE: a child, forked after the pool has started, leaves through `exit`.
//!
//! Unix only: it forks.

use std::env;
use std::mem::zeroed;
use std::os::unix::process::ExitStatusExt;
use std::process::{self, ExitStatus};

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_work_t,
};

unsafe extern "C" fn on_work(_: *mut uv_work_t) {}

fn main() {
    let mended = env::args().any(|argument| argument == "--underscore-exit");

    // SAFETY: none for the child's `exit`. The loop and the request outlast the run.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        assert_eq!(uv_queue_work(event_loop, request, Some(on_work), None), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(request));
        drop(Box::from_raw(event_loop));

        let child = libc::fork();
        if child == 0 {
            if mended {
                libc::_exit(0);
            }
            // SIGALRM ends the child if it hangs.
            libc::alarm(1);
            process::exit(0);
        }
        let mut status = 0;
        assert_eq!(libc::waitpid(child, &mut status, 0), child);
        println!("the child ended with {}", ExitStatus::from_raw(status));
    }
}
