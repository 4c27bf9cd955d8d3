//! Prints each byte that you type, in raw mode, and puts the terminal back however it ends.
//!
//! Unix only: it restores the terminal around job control and fatal signals.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, panic, ptr, slice};

use libuv_sys2::{
    uv_buf_t, uv_close, uv_err_name_r, uv_errno_t_UV_EOF as UV_EOF, uv_guess_handle, uv_handle_t,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TTY as UV_TTY, uv_is_closing,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_read_start, uv_read_stop, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start, uv_signal_t,
    uv_stream_t, uv_strerror_r, uv_tty_get_winsize, uv_tty_init,
    uv_tty_mode_t_UV_TTY_MODE_NORMAL as UV_TTY_MODE_NORMAL,
    uv_tty_mode_t_UV_TTY_MODE_RAW as UV_TTY_MODE_RAW, uv_tty_reset_mode, uv_tty_set_mode, uv_tty_t,
    uv_unref, uv_walk,
};

const STDIN: c_int = 0;
const BUFFER_BYTES: usize = 1024;
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const CTRL_Z: u8 = 26;
/// The signals that commonly end a process, and can be caught.
const FATAL: [c_int; 5] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGABRT,
];

/// The loop's `data` points to this.
struct State {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    error: Cell<Option<io::Error>>,
}

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        let _ = writeln!(io::stderr(), "usage: tty_keys");
        return ExitCode::from(2);
    }
    // ANCHOR: hook
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        // SAFETY: this may be called at any time, from any thread.
        unsafe { uv_tty_reset_mode() };
        report(info);
    }));
    // ANCHOR_END: hook
    restore_on_fatal_signals();
    // SAFETY: zero is an empty set. It replaces the signal mask that was inherited.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &zeroed(), ptr::null_mut()) };
    let result = show_keys();
    drop(panic::take_hook());
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "tty_keys: {error}");
            ExitCode::FAILURE
        }
    }
}

// ANCHOR: fatal
fn restore_on_fatal_signals() {
    for number in FATAL {
        // SAFETY: zero is a valid `sigaction`, and the handler is async-signal-safe.
        unsafe {
            let mut action = zeroed::<libc::sigaction>();
            assert_eq!(libc::sigaction(number, ptr::null(), &mut action), 0);
            if action.sa_sigaction == libc::SIG_IGN {
                continue;
            }
            action.sa_sigaction = on_fatal as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_RESETHAND;
            libc::sigfillset(&mut action.sa_mask);
            assert_eq!(libc::sigaction(number, &action, ptr::null_mut()), 0);
        }
    }
}

extern "C" fn on_fatal(number: c_int) {
    // SAFETY: both functions are async-signal-safe.
    unsafe {
        uv_tty_reset_mode();
        libc::raise(number);
    }
}
// ANCHOR_END: fatal

fn show_keys() -> io::Result<()> {
    let state = State {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        error: Cell::new(None),
    };
    // SAFETY: the loop is freed only once closed, and `state` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(&state).cast_mut().cast();

        let started = start(event_loop);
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

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to a `State`.
unsafe fn start(event_loop: *mut uv_loop_t) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    // A failed `uv_tty_init` leaves nothing on the loop.
    unsafe {
        if uv_guess_handle(STDIN) != UV_TTY {
            return Err(io::Error::other("standard input is not a terminal"));
        }
        let tty = Box::into_raw(Box::new(zeroed::<uv_tty_t>()));
        let status = uv_tty_init(event_loop, tty, STDIN, 0);
        check(status).inspect_err(|_| drop(Box::from_raw(tty)))?;

        for number in [libc::SIGWINCH, libc::SIGTSTP] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            (*signal).data = tty.cast();
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        check(uv_tty_set_mode(tty, UV_TTY_MODE_RAW))?;
        check(uv_read_start(tty.cast(), Some(on_alloc), Some(on_read)))?;
        say_size(tty)
    }
}
// ANCHOR_END: start

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `State` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let state = &*(*(*handle).loop_).data.cast::<State>();
        (*buf).base = state.buffer.get().cast();
        (*buf).len = BUFFER_BYTES;
    }
}

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: a stream that is reading is open. libuv has put `nread` bytes in
    // the buffer, and does not read again until this returns.
    unsafe {
        let result = match nread {
            1.. => {
                let bytes = slice::from_raw_parts((*buf).base.cast(), nread as usize);
                handle_keys(stream.cast(), bytes)
            }
            0 => Ok(true),
            _ if nread == UV_EOF as isize => Ok(false),
            _ => Err(uv_error(nread as c_int)),
        };
        if !matches!(result, Ok(true)) {
            finish(stream.cast(), result.err());
        }
    }
}

// ANCHOR: keys
/// Returns whether to read on.
///
/// # Safety
/// `tty` is open.
unsafe fn handle_keys(tty: *mut uv_tty_t, bytes: &[u8]) -> io::Result<bool> {
    // SAFETY: `kill` takes no pointers. Process 0 means this process's group.
    let signal_job = |number| _ = unsafe { libc::kill(0, number) };
    for &byte in bytes {
        match byte {
            b'q' | CTRL_D => return Ok(false),
            CTRL_C => signal_job(libc::SIGINT),
            CTRL_Z => {
                // SAFETY: the caller vouches for the handle.
                check(unsafe { uv_tty_set_mode(tty, UV_TTY_MODE_NORMAL) })?;
                signal_job(libc::SIGTSTP);
            }
            b'!' => panic!("you asked for a panic"), // delete this arm in your copy
            _ => say(&format!("{byte:3} {}", byte.escape_ascii()))?,
        }
    }
    Ok(true)
}
// ANCHOR_END: keys

// ANCHOR: on_signal
unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: `data` is the terminal's handle, which is open as long as this one is.
    unsafe {
        let tty = (*signal).data.cast::<uv_tty_t>();
        let result = match number {
            libc::SIGTSTP => suspend(tty),
            _ => Ok(()),
        };
        if let Err(error) = result.and_then(|()| say_size(tty)) {
            finish(tty, Some(error));
        }
    }
}

/// # Safety
/// `tty` is open.
unsafe fn suspend(tty: *mut uv_tty_t) -> io::Result<()> {
    // SAFETY: the caller vouches for the handle.
    unsafe {
        check(uv_tty_set_mode(tty, UV_TTY_MODE_NORMAL))?;
        libc::raise(libc::SIGSTOP); // returns when the shell continues the job
        check(uv_tty_set_mode(tty, UV_TTY_MODE_RAW))
    }
}
// ANCHOR_END: on_signal

// ANCHOR: finish
/// Leaves raw mode and stops reading, which lets `uv_run` return.
///
/// # Safety
/// `tty` is open, and its loop's `data` points to a `State`.
unsafe fn finish(tty: *mut uv_tty_t, error: Option<io::Error>) {
    // SAFETY: the caller's promise.
    unsafe {
        let state = &*(*(*tty).loop_).data.cast::<State>();
        state.error.set(state.error.take().or(error));
        // This fails if the terminal has gone, and then there is nothing to restore.
        uv_tty_set_mode(tty, UV_TTY_MODE_NORMAL);
        uv_read_stop(tty.cast());
    }
}
// ANCHOR_END: finish

/// # Safety
/// `tty` is open.
unsafe fn say_size(tty: *mut uv_tty_t) -> io::Result<()> {
    let (mut columns, mut rows) = (0, 0);
    // SAFETY: the caller vouches for the handle.
    check(unsafe { uv_tty_get_winsize(tty, &mut columns, &mut rows) })?;
    say(&format!(
        "{columns} columns, {rows} rows; q quits, ! panics"
    ))
}

fn say(line: &str) -> io::Result<()> {
    write_stdout(format!("{line}\n").as_bytes())
        .map_err(|error| io::Error::other(format!("standard output: {error}")))
}

/// Writes all of `bytes`, and waits for room even if the output is non-blocking.
fn write_stdout(mut bytes: &[u8]) -> io::Result<()> {
    loop {
        let written = io::stdout().write(bytes).map(|n| bytes = &bytes[n..]);
        match written.and_then(|()| io::stdout().flush()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait_for_stdout(),
            Ok(()) if !bytes.is_empty() => {}
            result => return result,
        }
    }
}

fn wait_for_stdout() {
    #[cfg(unix)]
    // SAFETY: zero is a valid `pollfd`. If the output is broken, the next write says how.
    unsafe {
        let mut output = zeroed::<libc::pollfd>();
        (output.fd, output.events) = (libc::STDOUT_FILENO, libc::POLLOUT);
        libc::poll(&mut output, 1, -1);
    }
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
            UV_TTY => drop(Box::from_raw(handle.cast::<uv_tty_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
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
