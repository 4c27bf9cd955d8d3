//! WRONG ON PURPOSE: closes a process handle before its exit callback.
//!
//! Linux only: it reads the zombie's state from `/proc`.

use std::fs;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_process_get_pid,
    uv_process_options_t, uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_spawn,
};

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

fn main() {
    // SAFETY: the options outlive `uv_spawn`. Each handle is freed by its close
    // callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: main
        let mut args = [c"true".as_ptr(), ptr::null()];
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);
        let pid = uv_process_get_pid(process);
        uv_close(process.cast(), Some(on_close)); // WRONG: nothing will reap the child

        wait_without_reaping(pid);
        uv_run(event_loop, UV_RUN_DEFAULT);
        println!("after uv_run: {}", state(pid));
        assert_eq!(libc::waitpid(pid, ptr::null_mut(), 0), pid);
        println!("after waitpid: {}", state(pid));
        // ANCHOR_END: main

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

fn wait_without_reaping(pid: libc::pid_t) {
    let flags = libc::WEXITED | libc::WNOWAIT;
    // SAFETY: `waitid` fills in a `siginfo_t`, for which all zeroes is valid.
    let status = unsafe { libc::waitid(libc::P_PID, pid as libc::id_t, &mut zeroed(), flags) };
    assert_eq!(status, 0);
}

/// The process's state, from Linux's `/proc`.
fn state(pid: libc::pid_t) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    let state = status.lines().find_map(|line| line.strip_prefix("State:"));
    state.unwrap_or("no such process").trim().to_owned()
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_process_t>()) });
}
