//! Reports changes to a path by polling it: `watch_poll PATH [MILLISECONDS]`.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::num::NonZeroU32;
use std::process::ExitCode;
use std::{env, ptr};
#[cfg(unix)]
use std::{os::fd::AsRawFd, sync::OnceLock, time::Instant};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_fs_poll_init, uv_fs_poll_start, uv_fs_poll_t, uv_handle_t,
    uv_handle_type_UV_FS_POLL as UV_FS_POLL, uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_is_closing,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_signal_init, uv_signal_start_oneshot, uv_signal_t, uv_stat_t, uv_stop, uv_strerror_r,
    uv_walk,
};

const DEFAULT_INTERVAL_MS: u32 = 2000;

/// The loop's `data` points to this.
#[derive(Default)]
struct State {
    /// Whether the last callback reported a failed `stat`.
    missing: Cell<bool>,
    error: Cell<Option<io::Error>>,
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to a `State`.
unsafe fn start(event_loop: *mut uv_loop_t, path: &OsStr, interval: u32) -> io::Result<()> {
    let path = CString::new(path.as_encoded_bytes())?;
    // SAFETY: the handle stays at its heap address until `on_close` frees it,
    // and libuv copies the path.
    unsafe {
        stop_on_signals(event_loop)?;
        let poller = Box::into_raw(Box::new(zeroed::<uv_fs_poll_t>()));
        assert_eq!(uv_fs_poll_init(event_loop, poller), 0);
        let status = uv_fs_poll_start(poller, Some(on_change), path.as_ptr(), interval);
        check(status)
    }
}
// ANCHOR_END: start

// ANCHOR: on_change
unsafe extern "C" fn on_change(
    poller: *mut uv_fs_poll_t,
    status: c_int,
    old: *const uv_stat_t,
    new: *const uv_stat_t,
) {
    // SAFETY: the `State` outlives the loop, and both results are valid until this returns.
    let (state, old, new) = unsafe { (&*(*(*poller).loop_).data.cast::<State>(), *old, *new) };
    let was_missing = state.missing.replace(status < 0);
    let line = if status < 0 {
        uv_error(status).to_string()
    } else if was_missing {
        format!("appeared, {} bytes", new.st_size)
    } else if (old.st_dev, old.st_ino) != (new.st_dev, new.st_ino) {
        format!("replaced, {} bytes", new.st_size)
    } else if old.st_size != new.st_size {
        format!("resized from {} to {} bytes", old.st_size, new.st_size)
    } else {
        "touched".to_string()
    };
    if let Err(error) = say(&line) {
        state.error.set(Some(error));
        // SAFETY: a handle's loop outlives it.
        unsafe { uv_stop((*poller).loop_) };
    }
}
// ANCHOR_END: on_change

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let parsed = match &arguments[..] {
        [path] => Some((path, DEFAULT_INTERVAL_MS)),
        [path, interval] => interval
            .to_str()
            .and_then(|text| text.parse::<NonZeroU32>().ok())
            .map(|interval| (path, interval.get())),
        _ => None,
    };
    let Some((path, interval)) = parsed else {
        let _ = writeln!(io::stderr(), "usage: watch_poll PATH [MILLISECONDS]");
        return ExitCode::from(2);
    };
    match watch(path, interval) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "watch_poll: {error}");
            ExitCode::FAILURE
        }
    }
}

fn watch(path: &OsStr, interval: u32) -> io::Result<()> {
    let state = State::default();
    // SAFETY: the loop is freed only once closed, and `state` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(&state).cast_mut().cast();

        let started = start(event_loop, path, interval);
        if started.is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started?;
    }
    state.error.take().map_or(Ok(()), Err)
}

/// # Safety
/// The loop is initialised, and `on_walk` will close its handles.
unsafe fn stop_on_signals(event_loop: *mut uv_loop_t) -> io::Result<()> {
    for number in [libc::SIGINT, libc::SIGTERM] {
        // SAFETY: the handle stays at its heap address until `on_close` frees it.
        unsafe {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start_oneshot(signal, Some(on_signal), number))?;
        }
        unblock(number);
    }
    Ok(())
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: a handle's loop outlives it.
    unsafe { uv_stop((*signal).loop_) };
}

fn say(line: &str) -> io::Result<()> {
    write_line(io::stdout(), line)
        .map_err(|error| io::Error::other(format!("standard output: {error}")))
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe {
        if uv_is_closing(handle) == 0 {
            uv_close(handle, Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_FS_POLL => drop(Box::from_raw(handle.cast::<uv_fs_poll_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

/// Writes a line. A slow reader is waited for, until a second after SIGINT or SIGTERM.
#[cfg(unix)]
fn write_line(mut output: impl Write + AsRawFd, line: &str) -> io::Result<()> {
    static SIGNALLED: OnceLock<Instant> = OnceLock::new();
    // A one-shot watcher's signal gets its default action back as it arrives.
    let came = |number| disposition(number).sa_sigaction == libc::SIG_DFL;
    for piece in format!("{line}\n").as_bytes().chunks(libc::PIPE_BUF) {
        let mut wait_ms = 0;
        while !is_ready(output.as_raw_fd(), libc::POLLOUT, wait_ms) {
            let stopping = came(libc::SIGINT) || came(libc::SIGTERM);
            if stopping && SIGNALLED.get_or_init(Instant::now).elapsed().as_secs() >= 1 {
                // SAFETY: `_exit` takes no pointers.
                unsafe { libc::_exit(1) };
            }
            wait_ms = 100;
        }
        output.write_all(piece)?;
        output.flush()?;
    }
    Ok(())
}

#[cfg(windows)]
fn write_line(mut output: impl Write, line: &str) -> io::Result<()> {
    writeln!(output, "{line}")
}

/// Whether `fd` is ready for `events` within `timeout_ms`, where -1 is no limit.
#[cfg(unix)]
fn is_ready(fd: c_int, events: i16, timeout_ms: c_int) -> bool {
    let mut wanted = libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`.
    unsafe { libc::poll(&mut wanted, 1, timeout_ms) > 0 }
}

#[cfg(unix)]
fn disposition(number: c_int) -> libc::sigaction {
    // SAFETY: with no new action, `sigaction` only fills in the current one.
    unsafe {
        let mut action = zeroed();
        assert_eq!(libc::sigaction(number, ptr::null(), &mut action), 0);
        action
    }
}

/// A signal mask is inherited, and libuv never hears a signal that is blocked.
#[cfg(unix)]
fn unblock(number: c_int) {
    // SAFETY: zeroed bytes are a valid `sigset_t`.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

#[cfg(windows)]
fn unblock(_: c_int) {
    // Windows has no signal mask.
}

/// Turns one of libuv's negative codes into an error.
fn uv_error(code: c_int) -> io::Error {
    let (mut name, mut text) = ([0; 32], [0; 128]);
    // SAFETY: libuv writes a C string of at most the given length into each.
    unsafe {
        let name = CStr::from_ptr(uv_err_name_r(code, name.as_mut_ptr(), name.len()));
        let text = CStr::from_ptr(uv_strerror_r(code, text.as_mut_ptr(), text.len()));
        io::Error::new(kind_of(&name.to_string_lossy()), text.to_string_lossy())
    }
}

fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(uv_error(code)),
    }
}

/// An error's number differs between systems, but its name does not.
#[rustfmt::skip]
fn kind_of(name: &str) -> io::ErrorKind {
    use io::ErrorKind as K;
    match name {
        "ENOENT" => K::NotFound, "EEXIST" => K::AlreadyExists, "EINVAL" => K::InvalidInput,
        "EACCES" | "EPERM" => K::PermissionDenied, "ETXTBSY" => K::ExecutableFileBusy,
        "EISDIR" => K::IsADirectory, "ENOTDIR" => K::NotADirectory, "ENOSPC" => K::StorageFull,
        "EAGAIN" => K::WouldBlock, "EINTR" => K::Interrupted, "EBUSY" => K::ResourceBusy,
        "EPIPE" => K::BrokenPipe, "ENOTCONN" => K::NotConnected, "ETIMEDOUT" => K::TimedOut,
        "ECONNREFUSED" => K::ConnectionRefused, "ECONNRESET" => K::ConnectionReset,
        "ECONNABORTED" => K::ConnectionAborted, "EADDRINUSE" => K::AddrInUse,
        "EADDRNOTAVAIL" => K::AddrNotAvailable, _ => K::Other,
    }
}
