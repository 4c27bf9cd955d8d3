//! Holds the settings in FILE, and reads them again on SIGHUP: `signal_reload FILE`.
//!
//! SIGUSR1 prints the settings in force. SIGINT and SIGTERM end the program.
//!
//! Unix only: on Windows, SIGHUP means that the console is closing.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::{CStr, c_int, c_void};
use std::fs::File;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::OnceLock;
use std::time::Instant;
use std::{env, ptr};

use libuv_sys2::{
    uv_close, uv_err_name_r, uv_handle_t, uv_handle_type_UV_SIGNAL as UV_SIGNAL,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start,
    uv_signal_start_oneshot, uv_signal_t, uv_strerror_r, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_unref, uv_walk, uv_work_t,
};

const MAX_BYTES: usize = 64 * 1024;
/// How long a stop waits for a reload.
const DRAIN_MS: u64 = 2000;

// ANCHOR: state
type Settings = BTreeMap<String, String>;

/// The loop's `data` points to this.
struct Service {
    path: PathBuf,
    settings: RefCell<Settings>,
    /// A `Reload` is on the pool.
    reading: Cell<bool>,
    /// A SIGHUP has come since that one was queued.
    again: Cell<bool>,
}

/// One reading of the file. It crosses threads, so it shares nothing with `Service`.
struct Reload {
    path: PathBuf,
    result: io::Result<Settings>,
}
// ANCHOR_END: state

fn main() -> ExitCode {
    let [path] = &env::args_os()
        .skip(1)
        .map(PathBuf::from)
        .collect::<Vec<_>>()[..]
    else {
        let _ = writeln!(io::stderr(), "usage: signal_reload FILE");
        return ExitCode::from(2);
    };
    match serve(path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "signal_reload: {error}");
            ExitCode::FAILURE
        }
    }
}

fn serve(path: &Path) -> io::Result<()> {
    let service = Service {
        path: path.into(),
        settings: RefCell::new(load(path)?),
        reading: Cell::new(false),
        again: Cell::new(false),
    };
    // SAFETY: each struct is freed only once closed, and `service` outlives the loop.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(&service).cast_mut().cast();
        for number in [libc::SIGHUP, libc::SIGUSR1, libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            let status = match number {
                libc::SIGHUP | libc::SIGUSR1 => uv_signal_start(signal, Some(on_signal), number),
                _ => uv_signal_start_oneshot(signal, Some(on_signal), number),
            };
            assert_eq!(status, 0);
            unblock(number);
        }
        show("started", &service);
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}

// ANCHOR: on_signal
unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: the loop outlives its handles, and the `Service` outlives the loop.
    unsafe {
        let event_loop = (*signal).loop_;
        let service = &*(*event_loop).data.cast::<Service>();
        match number {
            libc::SIGHUP if service.reading.get() => service.again.set(true),
            libc::SIGHUP => reload(event_loop, service),
            libc::SIGUSR1 => show("in force", service),
            _ => {
                uv_walk(event_loop, Some(on_unref), ptr::null_mut());
                start_deadline(event_loop);
            }
        }
    }
}
// ANCHOR_END: on_signal

/// # Safety
/// The loop is initialised, and its `data` points to `service`.
unsafe fn reload(event_loop: *mut uv_loop_t, service: &Service) {
    service.reading.set(true);
    let job = Reload {
        path: service.path.clone(),
        result: Ok(Settings::new()),
    };
    // SAFETY: both boxes live until `on_loaded`, and a `Reload` is `Send`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*request).data = Box::into_raw(Box::new(job)).cast();
        let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_loaded));
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_work(request: *mut uv_work_t) {
    // SAFETY: nothing else touches the `Reload` until `on_loaded`.
    let job = unsafe { &mut *(*request).data.cast::<Reload>() };
    job.result = load(&job.path);
}

// ANCHOR: on_loaded
unsafe extern "C" fn on_loaded(request: *mut uv_work_t, _: c_int) {
    // SAFETY: both boxes came from `reload`, and the `Service` outlives the loop.
    unsafe {
        let event_loop = (*request).loop_;
        let service = &*(*event_loop).data.cast::<Service>();
        let job = Box::from_raw((*request).data.cast::<Reload>());
        drop(Box::from_raw(request));

        match job.result {
            Ok(settings) => {
                service.settings.replace(settings);
                show("reloaded", service);
            }
            Err(error) => complain(&format!("not reloaded: {error}")),
        }
        service.reading.set(false);
        if service.again.take() {
            reload(event_loop, service);
        }
    }
}
// ANCHOR_END: on_loaded

/// Reads settings, and names the file in any error.
fn load(path: &Path) -> io::Result<Settings> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
        .and_then(|_| parse(&bytes).map_err(io::Error::other))
        .map_err(|error| io::Error::new(error.kind(), format!("{path:?}: {error}")))
}

fn parse(bytes: &[u8]) -> Result<Settings, String> {
    if bytes.len() > MAX_BYTES {
        return Err(format!("larger than {MAX_BYTES} bytes"));
    }
    let text = std::str::from_utf8(bytes).map_err(|_| "not UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut settings = Settings::new();
    for (line, number) in text.split(['\n', '\r']).map(str::trim).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let (name, value) = line.split_once('=').unwrap_or_default();
        let (name, value) = (name.trim(), value.trim());
        if name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.".contains(c))
        {
            return Err(format!("line {number} is not NAME = VALUE: {line:?}"));
        }
        if value.contains(" #") || value.contains("\t#") {
            return Err(format!("line {number}: a comment needs a line of its own"));
        }
        if value.starts_with(['"', '\'']) {
            return Err(format!("line {number}: write the value without quotes"));
        }
        if settings.insert(name.into(), value.into()).is_some() {
            return Err(format!("line {number} sets {name} again"));
        }
    }
    if settings.is_empty() {
        return Err("no settings".into());
    }
    Ok(settings)
}

/// A service carries on when writing to its log fails.
fn show(label: &str, service: &Service) {
    let line = format!("{label}: {:?}", service.settings.borrow());
    let _ = write_line(io::stdout(), &line);
}

fn complain(message: &str) {
    let _ = write_line(io::stderr(), &format!("signal_reload: {message}"));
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
    complain("gave up waiting for a file");
    // SAFETY: `_exit` takes no pointers. Unlike `exit`, it does not wait for the pool.
    unsafe { libc::_exit(1) };
}

unsafe extern "C" fn on_unref(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe { uv_unref(handle) };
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

// ANCHOR: write_line
/// Writes a line. A slow reader is waited for, until a second after SIGINT or SIGTERM.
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
// ANCHOR_END: write_line

/// Whether `fd` is ready for `events` within `timeout_ms`, where -1 is no limit.
fn is_ready(fd: c_int, events: i16, timeout_ms: c_int) -> bool {
    let mut wanted = libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // SAFETY: the pointer is to one `pollfd`.
    unsafe { libc::poll(&mut wanted, 1, timeout_ms) > 0 }
}

fn disposition(number: c_int) -> libc::sigaction {
    // SAFETY: with no new action, `sigaction` only fills in the current one.
    unsafe {
        let mut action = zeroed();
        assert_eq!(libc::sigaction(number, ptr::null(), &mut action), 0);
        action
    }
}

/// A signal mask is inherited, and libuv never hears a signal that is blocked.
fn unblock(number: c_int) {
    // SAFETY: zeroed bytes are a valid `sigset_t`.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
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
