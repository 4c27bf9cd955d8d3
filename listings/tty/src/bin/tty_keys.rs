//! Prints each byte that you type, in raw mode, and puts the terminal back however it ends.
//!
//! Unix only: it restores the terminal around job control and fatal signals.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::io;
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, panic, ptr, slice};

use libc::{SIGABRT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGWINCH};
use libuv_sys2::{
    uv_buf_t, uv_close, uv_errno_t_UV_EOF as UV_EOF, uv_guess_handle, uv_handle_t,
    uv_handle_type_UV_TTY as UV_TTY, uv_loop_close, uv_loop_init, uv_loop_t, uv_read_start,
    uv_read_stop, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_stream_t, uv_tty_get_winsize, uv_tty_init,
    uv_tty_mode_t_UV_TTY_MODE_NORMAL as UV_TTY_MODE_NORMAL,
    uv_tty_mode_t_UV_TTY_MODE_RAW as UV_TTY_MODE_RAW, uv_tty_reset_mode, uv_tty_set_mode, uv_tty_t,
    uv_unref, uv_walk,
};
use support::{check, complain, say, unblock, uv_error};

const BUFFER_BYTES: usize = 1024;
const CTRL_C: u8 = 3;
const CTRL_D: u8 = 4;
const CTRL_Z: u8 = 26;
/// The signals that commonly end a process, and can be caught.
const FATAL: [c_int; 5] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT];

/// The loop's `data` points to this.
struct State {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    error: Cell<Option<io::Error>>,
}

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        complain("usage: tty_keys");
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
    unblock(&[&FATAL[..], &[SIGWINCH, SIGTSTP]].concat());
    let result = show_keys();
    drop(panic::take_hook());
    let Err(error) = result else {
        return ExitCode::SUCCESS;
    };
    complain(format!("tty_keys: {error}"));
    ExitCode::FAILURE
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
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        (*event_loop).data = ptr::from_ref(&state).cast_mut().cast();

        let started = start(event_loop);
        if started.is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started.and(state.error.take().map_or(Ok(()), Err))
    }
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to a `State`.
unsafe fn start(event_loop: *mut uv_loop_t) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    // A failed `uv_tty_init` leaves nothing on the loop.
    unsafe {
        if uv_guess_handle(libc::STDIN_FILENO) != UV_TTY {
            return Err(io::Error::other("standard input is not a terminal"));
        }
        let tty = Box::into_raw(Box::new(zeroed::<uv_tty_t>()));
        let status = uv_tty_init(event_loop, tty, libc::STDIN_FILENO, 0);
        check(status).inspect_err(|_| drop(Box::from_raw(tty)))?;

        for number in [SIGWINCH, SIGTSTP] {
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
            0.. => {
                let bytes = slice::from_raw_parts((*buf).base.cast(), nread as usize);
                handle_keys(stream.cast(), bytes)
            }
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
            CTRL_C => signal_job(SIGINT),
            CTRL_Z => {
                // SAFETY: the caller vouches for the handle.
                check(unsafe { uv_tty_set_mode(tty, UV_TTY_MODE_NORMAL) })?;
                signal_job(SIGTSTP);
            }
            b'!' => panic!("you asked for a panic"), // delete this arm in your copy
            _ => say(format!("{byte:3} {}", byte.escape_ascii()))?,
        }
    }
    Ok(true)
}
// ANCHOR_END: keys

// ANCHOR: on_signal
unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, number: c_int) {
    // SAFETY: `data` is the terminal's handle, which is open as long as this one is.
    unsafe {
        let (tty, mut status) = ((*signal).data.cast::<uv_tty_t>(), 0);
        if number == SIGTSTP {
            uv_tty_set_mode(tty, UV_TTY_MODE_NORMAL);
            libc::raise(libc::SIGSTOP); // returns when the shell continues the job
            status = uv_tty_set_mode(tty, UV_TTY_MODE_RAW);
        }
        if let Err(error) = check(status).and_then(|()| say_size(tty)) {
            finish(tty, Some(error));
        }
    }
}
// ANCHOR_END: on_signal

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

/// # Safety
/// `tty` is open.
unsafe fn say_size(tty: *mut uv_tty_t) -> io::Result<()> {
    let (mut columns, mut rows) = (0, 0);
    // SAFETY: the caller vouches for the handle.
    check(unsafe { uv_tty_get_winsize(tty, &mut columns, &mut rows) })?;
    let size = format!("{columns} columns, {rows} rows");
    say(size + "; q quits, ! panics")
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: nothing else closes a handle, so this one is open.
    unsafe { uv_close(handle, Some(on_close)) };
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_TTY => drop(Box::from_raw(handle.cast::<uv_tty_t>())),
            _ => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
        }
    }
}
