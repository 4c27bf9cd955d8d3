//! A `poll` loop that reads standard input, and drives a libuv loop on the same thread.
//!
//! When the input has been quiet for 50 ms, a libuv timer starts a job on the pool.
//!
//! Unix only: a loop on Windows has no descriptor to poll.

use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::process::ExitCode;

use libuv_sys2::{
    uv_backend_fd, uv_backend_timeout, uv_close, uv_handle_t, uv_loop_alive, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_queue_work, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_update_time, uv_work_t,
};
use support::{check, complain, say};

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format!("embed_poll: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn run() -> io::Result<()> {
    // SAFETY: each struct is freed only once closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);

        let result = outer_loop(event_loop, timer);

        uv_close(timer.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        result
    }
}

// ANCHOR: outer_loop
/// # Safety
/// `timer` is an open handle of `event_loop`, which is not running.
unsafe fn outer_loop(event_loop: *mut uv_loop_t, timer: *mut uv_timer_t) -> io::Result<()> {
    let mut input = libc::STDIN_FILENO;
    // SAFETY: the caller vouches for the loop and the timer.
    unsafe {
        while input != NOTHING || uv_loop_alive(event_loop) != 0 {
            let (backend, timeout) = if uv_loop_alive(event_loop) != 0 {
                uv_update_time(event_loop);
                (uv_backend_fd(event_loop), uv_backend_timeout(event_loop))
            } else {
                (NOTHING, -1)
            };
            let [has_input, _] = wait([input, backend], timeout)?;

            if has_input {
                if read_input()? == 0 {
                    input = NOTHING;
                } else {
                    uv_update_time(event_loop);
                    check(uv_timer_start(timer, Some(on_quiet), 50, 0))?;
                }
            }
            uv_run(event_loop, UV_RUN_NOWAIT);
        }
    }
    Ok(())
}
// ANCHOR_END: outer_loop

// ANCHOR: wait
/// `poll` skips a negative descriptor.
const NOTHING: c_int = -1;

/// Sleeps for at most `timeout` ms, or without limit for -1, and says what is ready.
fn wait(descriptors: [c_int; 2], timeout: c_int) -> io::Result<[bool; 2]> {
    let mut set = descriptors.map(|fd| libc::pollfd {
        fd,
        events: libc::POLLIN,
        revents: 0,
    });
    // SAFETY: `set` has two entries.
    if unsafe { libc::poll(set.as_mut_ptr(), 2, timeout) } < 0 {
        let error = io::Error::last_os_error();
        if error.kind() != io::ErrorKind::Interrupted {
            return Err(error);
        }
    }
    Ok(set.map(|entry| entry.revents != 0))
}
// ANCHOR_END: wait

/// Reads the descriptor itself, since `poll` cannot see into `Stdin`'s buffer.
fn read_input() -> io::Result<usize> {
    let mut buffer = [0_u8; 4096];
    // SAFETY: the length is the buffer's own.
    let count = unsafe { libc::read(libc::STDIN_FILENO, buffer.as_mut_ptr().cast(), buffer.len()) };
    let count = usize::try_from(count).map_err(|_| io::Error::last_os_error())?;
    if count > 0 {
        say(format!("outer: read {count} bytes"))?;
    }
    Ok(count)
}

unsafe extern "C" fn on_quiet(timer: *mut uv_timer_t) {
    let _ = say("libuv: the timer fired");
    // SAFETY: the request lives until `on_done`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        let status = uv_queue_work((*timer).loop_, request, Some(on_work), Some(on_done));
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_work(_: *mut uv_work_t) {
    std::thread::sleep(std::time::Duration::from_millis(20));
}

unsafe extern "C" fn on_done(request: *mut uv_work_t, _: c_int) {
    let _ = say("libuv: the job is done");
    // SAFETY: it came from `on_quiet`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
}
