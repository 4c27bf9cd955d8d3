//! Gives `sleep 60` a tenth of a second.
//!
//! Unix only: it asks with one signal, and insists with another.

use std::ffi::c_int;
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_handle_type_UV_PROCESS as UV_PROCESS, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_process_kill, uv_process_options_t, uv_process_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_timer_init, uv_timer_start,
    uv_timer_t, uv_update_time,
};
use support::unblock;

const LIMIT_MS: u64 = 100;
const GRACE_MS: u64 = 5000;

fn main() {
    unblock(&[libc::SIGCHLD]);
    let mut args = [c"sleep".as_ptr(), c"60".as_ptr(), ptr::null()];
    // SAFETY: the options outlive `uv_spawn`. Each handle is freed by its close
    // callback, and the loop once it is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut options = zeroed::<uv_process_options_t>();
        options.file = args[0];
        options.args = args.as_mut_ptr().cast();
        options.exit_cb = Some(on_exit);

        // ANCHOR: start
        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = process.cast();
        (*process).data = timer.cast();
        uv_update_time(event_loop); // spawning took time
        assert_eq!(uv_timer_start(timer, Some(on_limit), LIMIT_MS, 0), 0);
        // ANCHOR_END: start

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

// ANCHOR: stop
unsafe extern "C" fn on_limit(timer: *mut uv_timer_t) {
    println!("time is up");
    // SAFETY: `data` is the process, which is open for as long as the timer is.
    unsafe {
        uv_process_kill((*timer).data.cast(), libc::SIGTERM);
        uv_timer_start(timer, Some(on_grace), GRACE_MS, 0);
    }
}

unsafe extern "C" fn on_grace(timer: *mut uv_timer_t) {
    // SAFETY: as in `on_limit`.
    unsafe { uv_process_kill((*timer).data.cast(), libc::SIGKILL) };
}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    println!("status {status}, signal {signal}");
    // SAFETY: `data` is the timer. Only this closes either, and a process exits only once.
    unsafe {
        uv_close((*process).data.cast(), Some(on_close));
        uv_close(process.cast(), Some(on_close));
    }
}
// ANCHOR_END: stop

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
        }
    }
}
