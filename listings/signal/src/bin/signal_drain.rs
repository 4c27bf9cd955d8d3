//! Counts the bytes in each file, one file at a time: `signal_drain FILE...`.
//!
//! After one SIGINT or SIGTERM it finishes the file in hand, if that takes under
//! five seconds. Another signal, half a second or more later, ends it at once.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io::{self, Write};
use std::mem::zeroed;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, ptr};
#[cfg(unix)]
use std::{mem::ManuallyDrop, os::fd::FromRawFd};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_handle_t, uv_handle_type_UV_SIGNAL as UV_SIGNAL,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_loop_close, uv_loop_init, uv_loop_t, uv_now,
    uv_queue_work, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_strerror_r, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_unref, uv_walk, uv_work_t,
};

/// How long a drain waits for the file in hand.
const DRAIN_MS: u64 = 5000;
/// Signals that come this soon after the first are copies of it.
const ECHO_MS: u64 = 500;

/// The loop's `data` points to this.
#[derive(Default)]
struct Batch {
    waiting: RefCell<VecDeque<PathBuf>>,
    /// The first signal, and when it came.
    interrupted: Cell<Option<(c_int, u64)>>,
    failed: Cell<bool>,
}

struct Job {
    path: PathBuf,
    /// Whether the file could be read. An error is from standard output.
    outcome: io::Result<bool>,
}

fn main() -> ExitCode {
    let batch = Batch::default();
    batch
        .waiting
        .replace(env::args_os().skip(1).map(PathBuf::from).collect());
    if batch.waiting.borrow().is_empty() {
        let _ = writeln!(io::stderr(), "usage: signal_drain FILE...");
        return ExitCode::from(2);
    }
    if let Err(error) = run(&batch) {
        let _ = writeln!(io::stderr(), "signal_drain: {error}");
        return ExitCode::FAILURE;
    }
    match batch.interrupted.get() {
        Some((number, _)) => ExitCode::from(128 + number as u8),
        None => ExitCode::from(u8::from(batch.failed.get())),
    }
}

fn run(batch: &Batch) -> io::Result<()> {
    // SAFETY: each struct is freed only once closed, and `batch` outlives the loop.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(batch).cast_mut().cast();

        // ANCHOR: run
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            assert_eq!(uv_signal_start(signal, Some(on_signal), number), 0);
            unblock(number);
            uv_unref(signal.cast());
        }
        start_next(event_loop, batch);
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: run
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}

// ANCHOR: on_signal
unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: a handle's loop outlives it, and the `Batch` outlives the loop.
    let (batch, now) = unsafe {
        let event_loop = (*signal).loop_;
        (&*(*event_loop).data.cast::<Batch>(), uv_now(event_loop))
    };
    match batch.interrupted.get() {
        None => batch.interrupted.set(Some((number, now))),
        Some((_, first)) if now - first < ECHO_MS => return,
        // SAFETY: `_exit` takes no pointers.
        Some(_) => unsafe { libc::_exit(128 + number) },
    }
    let skipped = batch.waiting.take().len();
    let message = format!("finishing this file, skipping {skipped}; signal again to quit now");
    complain(&message, 0);
    // SAFETY: a handle's loop outlives it, and `run` closes the timer.
    unsafe { start_deadline((*signal).loop_) };
}
// ANCHOR_END: on_signal

/// # Safety
/// The loop is initialised, and its `data` points to `batch`.
unsafe fn start_next(event_loop: *mut uv_loop_t, batch: &Batch) {
    let Some(path) = batch.waiting.borrow_mut().pop_front() else {
        return;
    };
    let outcome = Ok(false);
    // SAFETY: both boxes live until `on_counted`, and a `Job` is `Send`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*request).data = Box::into_raw(Box::new(Job { path, outcome })).cast();
        let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_counted));
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_work(request: *mut uv_work_t) {
    // SAFETY: nothing else touches the `Job` until `on_counted`.
    let job = unsafe { &mut *(*request).data.cast::<Job>() };
    job.outcome = count(&job.path);
}

/// This prints too, so that a stalled reader holds up only the job, and never the loop.
fn count(path: &Path) -> io::Result<bool> {
    print(1, &format!("reading {path:?}"), -1)?;
    let bytes = File::open(path).and_then(|mut file| io::copy(&mut file, &mut io::sink()));
    match &bytes {
        Ok(bytes) => print(1, &format!("{path:?}: {bytes} bytes"), -1)?,
        Err(error) => complain(&format!("{path:?}: {error}"), -1),
    }
    Ok(bytes.is_ok())
}

unsafe extern "C" fn on_counted(request: *mut uv_work_t, _: c_int) {
    // SAFETY: both boxes came from `start_next`, and the `Batch` outlives the loop.
    unsafe {
        let event_loop = (*request).loop_;
        let batch = &*(*event_loop).data.cast::<Batch>();
        let job = Box::from_raw((*request).data.cast::<Job>());
        drop(Box::from_raw(request));
        if let Err(error) = &job.outcome {
            complain(&format!("standard output: {error}"), 0);
            batch.waiting.take();
        }
        if !matches!(job.outcome, Ok(true)) {
            batch.failed.set(true);
        }
        start_next(event_loop, batch);
    }
}

fn complain(message: &str, wait_ms: c_int) {
    let _ = print(2, &format!("signal_drain: {message}"), wait_ms);
}

/// Calls `on_deadline` if other work keeps the loop alive for `DRAIN_MS`.
///
/// # Safety
/// The loop is initialised, and `on_walk` will close its handles.
unsafe fn start_deadline(event_loop: *mut uv_loop_t) {
    // SAFETY: the timer stays at its heap address until `on_close` frees it.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        assert_eq!(uv_timer_start(timer, Some(on_deadline), DRAIN_MS, 0), 0);
        uv_unref(timer.cast());
    }
}

unsafe extern "C" fn on_deadline(_: *mut uv_timer_t) {
    complain("gave up waiting for a file", 0);
    // SAFETY: `_exit` takes no pointers. Unlike `exit`, it does not wait for the pool.
    unsafe { libc::_exit(1) };
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: nothing else closes a handle, and the loop is walked once.
    unsafe { uv_close(handle, Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

/// Writes a line to descriptor 1 or 2. It waits up to `wait_ms` for room, where -1 is no limit.
#[cfg(unix)]
fn print(fd: c_int, line: &str, wait_ms: c_int) -> io::Result<()> {
    // `io::stderr` has a lock, for which the loop might have to wait.
    // SAFETY: the descriptor stays open, since the `File` is never dropped.
    let mut output = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
    for piece in format!("{line}\n").as_bytes().chunks(libc::PIPE_BUF) {
        while !is_ready(fd, libc::POLLOUT, wait_ms) {
            if wait_ms >= 0 {
                return Err(io::ErrorKind::WouldBlock.into());
            }
        }
        output.write_all(piece)?;
    }
    Ok(())
}

#[cfg(windows)]
fn print(fd: c_int, line: &str, _: c_int) -> io::Result<()> {
    match fd {
        1 => writeln!(io::stdout(), "{line}"),
        _ => writeln!(io::stderr(), "{line}"),
    }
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
