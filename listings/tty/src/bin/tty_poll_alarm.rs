//! Waits until a time on the wall clock: `tty_poll_alarm SECONDS_SINCE_1970`.
//!
//! Linux only: it polls a `timerfd`.

use std::cell::Cell;
use std::ffi::c_int;
use std::fs::File;
use std::io::{self, Read};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, FromRawFd};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_poll_event_UV_READABLE as UV_READABLE, uv_poll_init, uv_poll_start, uv_poll_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{check, complain, say};

/// The loop's `data` points to this.
struct State {
    /// Outlives the loop, and so the handle that polls it.
    alarm: File,
    error: Cell<Option<io::Error>>,
}

// ANCHOR: alarm
/// A descriptor that becomes readable at `time` after the start of 1970.
fn alarm_at(time: Duration) -> io::Result<File> {
    let time = time.max(Duration::from_nanos(1)); // zero would switch it off
    // SAFETY: a new descriptor has no other owner, and zero is a valid `itimerspec`.
    unsafe {
        let fd = libc::timerfd_create(libc::CLOCK_REALTIME, libc::TFD_CLOEXEC);
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        let alarm = File::from_raw_fd(fd);
        let mut when = zeroed::<libc::itimerspec>();
        when.it_value.tv_sec = time.as_secs().try_into().map_err(io::Error::other)?;
        when.it_value.tv_nsec = time.subsec_nanos() as _;
        if libc::timerfd_settime(fd, libc::TFD_TIMER_ABSTIME, &when, ptr::null_mut()) < 0 {
            return Err(io::Error::last_os_error());
        }
        Ok(alarm)
    }
}
// ANCHOR_END: alarm

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to `state`.
unsafe fn start(event_loop: *mut uv_loop_t, state: &State) -> io::Result<()> {
    // SAFETY: the handle lives until `on_close`, and the descriptor longer.
    // A failed init leaves nothing on the loop.
    unsafe {
        let poll = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        let status = uv_poll_init(event_loop, poll, state.alarm.as_raw_fd());
        check(status).inspect_err(|_| drop(Box::from_raw(poll)))?;
        check(uv_poll_start(poll, UV_READABLE as c_int, Some(on_ready)))
            .inspect_err(|_| uv_close(poll.cast(), Some(on_close)))
    }
}
// ANCHOR_END: start

// ANCHOR: on_ready
unsafe extern "C" fn on_ready(poll: *mut uv_poll_t, status: c_int, _events: c_int) {
    // SAFETY: the `State` outlives the loop.
    let state = unsafe { &*(*(*poll).loop_).data.cast::<State>() };
    let mut expirations = [0; 8];
    let result = match check(status).and_then(|()| (&state.alarm).read(&mut expirations)) {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => return,
        Err(error) => Err(error),
        Ok(_) => say("it is time"),
    };
    state.error.set(result.err());
    // SAFETY: a closing handle never fires again, so this runs once.
    unsafe { uv_close(poll.cast(), Some(on_close)) };
}
// ANCHOR_END: on_ready

fn main() -> ExitCode {
    let Some(time) = time_argument() else {
        complain("usage: tty_poll_alarm SECONDS_SINCE_1970");
        return ExitCode::from(2);
    };
    let Err(error) = wait_until(time) else {
        return ExitCode::SUCCESS;
    };
    complain(format!("tty_poll_alarm: {error}"));
    ExitCode::FAILURE
}

fn time_argument() -> Option<Duration> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [seconds] => Duration::try_from_secs_f64(seconds.to_str()?.parse().ok()?).ok(),
        _ => None,
    }
}

fn wait_until(time: Duration) -> io::Result<()> {
    let state = State {
        alarm: alarm_at(time)?,
        error: Cell::new(None),
    };
    // SAFETY: the loop is freed only once closed, and `state` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        (*event_loop).data = ptr::from_ref(&state).cast_mut().cast();
        let started = start(event_loop, &state);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started.and(state.error.take().map_or(Ok(()), Err))
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_poll_t>()) });
}
