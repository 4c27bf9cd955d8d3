//! What a child process does to a host's handler and to the idle time.

use std::ffi::c_int;
use std::mem::zeroed;
use std::process::Command;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_loop_close, uv_loop_configure, uv_loop_init,
    uv_loop_option_UV_METRICS_IDLE_TIME as UV_METRICS_IDLE_TIME, uv_metrics_idle_time,
    uv_process_options_t, uv_process_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_spawn,
};

extern "C" fn hosts_handler(_: c_int) {}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, _: i64, _: c_int) {
    // SAFETY: this runs once, and the test frees the handle after the loop has ended.
    unsafe { uv_close(process.cast(), None) };
}

#[test]
fn a_child_costs_the_host_its_handler_and_the_loop_its_idle_time() {
    // It changes the whole process's SIGCHLD, so it runs in a process of its own.
    if env::var_os("ALONE").is_none() {
        let mut alone = Command::new(env::current_exe().unwrap());
        let alone = alone.arg("children::").env("ALONE", "1").output().unwrap();
        let report = String::from_utf8_lossy(&alone.stdout);
        return assert!(report.contains("ok. 1 passed"), "{report}");
    }
    let mut arguments = [c"sleep".as_ptr(), c"0.5".as_ptr(), ptr::null()];
    // SAFETY: the options outlive `uv_spawn`, and each struct is freed only once closed.
    unsafe {
        libc::signal(libc::SIGCHLD, hosts_handler as *const () as usize);
        let event_loop = Box::into_raw(Box::new(zeroed()));
        assert_eq!(uv_loop_init(event_loop), 0);
        assert_eq!(uv_loop_configure(event_loop, UV_METRICS_IDLE_TIME), 0);
        let mut options = zeroed::<uv_process_options_t>();
        options.file = arguments[0];
        options.args = arguments.as_mut_ptr().cast();
        options.exit_cb = Some(on_exit);
        let process = Box::into_raw(Box::new(zeroed()));
        assert_eq!(uv_spawn(event_loop, process, &options), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);

        assert_eq!(libc::signal(libc::SIGCHLD, libc::SIG_DFL), libc::SIG_DFL);
        let idle = uv_metrics_idle_time(event_loop);
        assert!(idle < 450_000_000, "the wait was counted: {idle} ns");
        assert_eq!(uv_loop_close(event_loop), 0);
        drop((Box::from_raw(process), Box::from_raw(event_loop)));
    }
}
