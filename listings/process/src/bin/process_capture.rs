//! Runs a program and collects all that it prints: `process_capture PROGRAM [ARG...]`.
//!
//! Each output may be up to 64 MiB. The exit status is the child's.
//! A signal to this program alone leaves its children running. `process_safe capture` stops them.

use std::cell::{Cell, RefCell, UnsafeCell};
#[cfg(unix)]
use std::ffi::c_short;
use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr, slice};

use libuv_sys2::{
    uv_buf_t, uv_close, uv_err_name_r, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE, uv_handle_type_UV_PROCESS as UV_PROCESS,
    uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe_init, uv_pipe_t,
    uv_process_flags, uv_process_kill, uv_process_options_t, uv_process_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t, uv_stdio_flags,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_IGNORE as UV_IGNORE,
    uv_stdio_flags_UV_WRITABLE_PIPE as UV_WRITABLE_PIPE, uv_stream_t, uv_strerror_r, uv_walk,
};

const BUFFER_BYTES: usize = 64 * 1024;
const LIMIT_MIB: usize = 64;
/// The `libc` crate lacks this on Windows, where libuv gives it the same number.
const SIGKILL: c_int = 9;

/// The loop's `data` points to this.
struct Capture {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// Standard output and standard error. Each pipe's `data` points to its own.
    outputs: [Output; 2],
    /// The child, until it exits.
    process: Cell<Option<*mut uv_process_t>>,
    /// Its status and signal, once it has.
    ending: Cell<Option<(i64, c_int)>>,
    /// How many of the three handles have not finished closing.
    open: Cell<u8>,
    error: Cell<Option<io::Error>>,
    code: Cell<u8>,
}

#[derive(Default)]
struct Output {
    /// The pipe, until it is closed.
    pipe: Cell<Option<*mut uv_pipe_t>>,
    bytes: RefCell<Vec<u8>>,
}

fn main() -> ExitCode {
    #[cfg(unix)]
    unblock(libc::SIGCHLD);
    ExitCode::from(job().unwrap_or_else(|error| {
        complain(error);
        1
    }))
}

fn job() -> io::Result<u8> {
    let command = arguments();
    if command.is_empty() {
        let _ = writeln!(io::stderr(), "usage: process_capture PROGRAM [ARG...]");
        return Ok(2);
    }
    let capture = Capture {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        outputs: Default::default(),
        process: Cell::new(None),
        ending: Cell::new(None),
        open: Cell::new(3),
        error: Cell::new(None),
        code: Cell::new(1),
    };
    match run(&capture, &command) {
        Ok(()) => capture.error.take().map_or(Ok(capture.code.get()), Err),
        Err(error) => Ok(cannot_run(&command[0], &error)),
    }
}

fn run(capture: &Capture, command: &[CString]) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `capture` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(capture).cast_mut().cast();

        let started = start(event_loop, capture, command);
        // After a failure too, since there are handles to finish closing.
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to `capture`.
unsafe fn start(
    event_loop: *mut uv_loop_t,
    capture: &Capture,
    command: &[CString],
) -> io::Result<()> {
    // SAFETY: each pipe stays at its heap address until `on_close` frees it.
    unsafe {
        let pipes = capture.outputs.each_ref().map(|output| {
            let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
            (*pipe).data = ptr::from_ref(output).cast_mut().cast();
            pipe
        });
        let mut stdin = zeroed::<uv_stdio_container_t>();
        stdin.flags = UV_IGNORE;
        let [stdout, stderr] = pipes.map(|pipe| piped(pipe, UV_WRITABLE_PIPE));

        let process = spawn(event_loop, command, [stdin, stdout, stderr], 0)?;
        capture.process.set(Some(process));
        for (output, pipe) in capture.outputs.iter().zip(pipes) {
            output.pipe.set(Some(pipe));
            assert_eq!(uv_read_start(pipe.cast(), Some(on_alloc), Some(on_read)), 0);
        }
    }
    Ok(())
}
// ANCHOR_END: start

// ANCHOR: piped
/// Connects `pipe` to the child. `direction` is from the child's side.
fn piped(pipe: *mut uv_pipe_t, direction: uv_stdio_flags) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_CREATE_PIPE | direction;
    slot.data.stream = pipe.cast();
    slot
}
// ANCHOR_END: piped

/// Starts `command`, which must not be empty. On failure, disposes of the pipes and the process handle.
///
/// # Safety
/// The loop is initialised, and the pipes in `stdio` are new.
// ANCHOR: spawn
unsafe fn spawn(
    event_loop: *mut uv_loop_t,
    command: &[CString],
    mut stdio: [uv_stdio_container_t; 3],
    flags: uv_process_flags,
) -> io::Result<*mut uv_process_t> {
    let mut args: Vec<_> = command.iter().map(|word| word.as_ptr()).collect();
    args.push(ptr::null());
    // SAFETY: `uv_spawn` keeps no pointer into the options. The handle stays at
    // its heap address until `on_close` frees it.
    unsafe {
        let mut options = zeroed::<uv_process_options_t>();
        options.file = command[0].as_ptr();
        options.args = args.as_mut_ptr().cast();
        options.stdio = stdio.as_mut_ptr();
        options.stdio_count = 3;
        options.exit_cb = Some(on_exit);
        options.flags = flags as _;

        let process = Box::into_raw(Box::new(zeroed::<uv_process_t>()));
        let status = uv_spawn(event_loop, process, &options);
        if status < 0 {
            for slot in stdio.iter().filter(|slot| slot.flags & UV_CREATE_PIPE != 0) {
                uv_close(slot.data.stream.cast(), Some(on_close));
            }
            discard(process.cast());
        }
        check(status).map(|()| process)
    }
}
// ANCHOR_END: spawn

// ANCHOR: discard
/// # Safety
/// `uv_spawn` has just failed on `process`, and started no child.
unsafe fn discard(process: *mut uv_handle_t) {
    unsafe extern "C" fn close_if_found(handle: *mut uv_handle_t, wanted: *mut c_void) {
        if handle == wanted.cast() {
            // SAFETY: the handle is in the loop's list, and is not closing.
            unsafe { uv_close(handle, Some(on_close)) };
        }
    }
    // SAFETY: libuv keeps no pointer to an inactive handle that is not in its list.
    unsafe {
        uv_walk((*process).loop_, Some(close_if_found), process.cast());
        if uv_is_closing(process) == 0 {
            on_close(process); // 1.53 has unlinked it, and a close would do so again
        }
    }
}
// ANCHOR_END: discard

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Capture` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let capture = &*(*(*handle).loop_).data.cast::<Capture>();
        (*buf).base = capture.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(pipe: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: both `data` pointers lead into the `Capture`, which outlives the
    // loop. libuv has put `nread` bytes in the buffer.
    unsafe {
        let capture = &*(*(*pipe).loop_).data.cast::<Capture>();
        let output = &*(*pipe).data.cast::<Output>();
        let held = output.bytes.borrow().len();
        match nread {
            1.. if held + nread as usize > LIMIT_MIB << 20 => {
                let message = format!("more than {LIMIT_MIB} MiB of output");
                give_up(capture, io::Error::other(message));
            }
            1.. => {
                let bytes = slice::from_raw_parts((*buf).base.cast(), nread as usize);
                output.bytes.borrow_mut().extend_from_slice(bytes);
            }
            0 => {}
            _ if nread == UV_EOF as isize => {
                output.pipe.set(None);
                uv_close(pipe.cast(), Some(on_close));
            }
            _ => give_up(capture, uv_error(nread as c_int)),
        }
    }
}
// ANCHOR_END: on_read

/// Kills the child and closes its pipes. `on_exit` still comes.
fn give_up(capture: &Capture, error: io::Error) {
    capture.error.set(Some(error));
    // SAFETY: the `Capture` holds each handle only while it is open.
    unsafe {
        if let Some(process) = capture.process.get() {
            uv_process_kill(process, SIGKILL);
        }
        for output in &capture.outputs {
            if let Some(pipe) = output.pipe.take() {
                uv_close(pipe.cast(), Some(on_close));
            }
        }
    }
}

// ANCHOR: ending
unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: the `Capture` outlives the loop, and a process exits only once.
    unsafe {
        let capture = &*(*(*process).loop_).data.cast::<Capture>();
        capture.ending.set(Some((status, signal)));
        capture.process.set(None);
        uv_close(process.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: the `Capture` outlives the loop.
    let capture = unsafe { &*(*(*handle).loop_).data.cast::<Capture>() };
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
    capture.open.set(capture.open.get() - 1);
    if capture.open.get() == 0 {
        let result = capture.error.take().map_or_else(|| report(capture), Err);
        capture.error.set(result.err());
    }
}
// ANCHOR_END: ending

fn report(capture: &Capture) -> io::Result<()> {
    let Some((status, signal)) = capture.ending.get() else {
        return Ok(()); // it never started, and `job` says why
    };
    for (name, output) in ["stdout", "stderr"].iter().zip(&capture.outputs) {
        let bytes = output.bytes.borrow();
        print(format!("[{name}: {} bytes]\n", bytes.len()).as_bytes())?;
        print(&bytes)?;
        if bytes.last().is_some_and(|&byte| byte != b'\n') {
            print(b"\n")?;
        }
    }
    print(format!("[status {status}, signal {signal}]\n").as_bytes())?;
    capture.code.set(exit_code(status, signal));
    Ok(())
}

/// One number for both endings, as a shell gives it.
fn exit_code(status: i64, signal: c_int) -> u8 {
    match signal {
        0 => u8::try_from(status).unwrap_or(u8::MAX), // it has 32 bits on Windows
        _ => 128 + signal as u8,
    }
}

/// Writes to standard output, and waits for room even if that is non-blocking.
#[cfg(unix)]
fn print(mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        // SAFETY: `bytes` is readable for its whole length.
        let written = unsafe { libc::write(1, bytes.as_ptr().cast(), bytes.len()) };
        if written >= 0 {
            bytes = &bytes[written as usize..];
            continue;
        }
        match io::Error::last_os_error()
            .raw_os_error()
            .unwrap_or(libc::EIO)
        {
            libc::EINTR => {}
            libc::EAGAIN => wait_for(1, libc::POLLOUT),
            errno => return Err(uv_error(-errno)),
        }
    }
    Ok(())
}

#[cfg(windows)]
fn print(bytes: &[u8]) -> io::Result<()> {
    io::stdout().write_all(bytes)?;
    io::stdout().flush()
}

/// Blocks until `fd` is ready or a signal arrives. The caller then tries again.
#[cfg(unix)]
fn wait_for(fd: c_int, events: c_short) {
    let mut wanted = libc::pollfd {
        fd,
        events,
        revents: 0,
    };
    // SAFETY: `wanted` is the one entry that the count promises.
    unsafe { libc::poll(&mut wanted, 1, -1) };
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

fn arguments() -> Vec<CString> {
    let convert = |word: OsString| CString::new(word.into_encoded_bytes()).expect("no NUL");
    env::args_os().skip(1).map(convert).collect()
}

/// Reports a command that did not start, and returns the status that a shell would.
fn cannot_run(program: &CStr, error: &io::Error) -> u8 {
    let name = program.to_string_lossy();
    complain(format!("cannot run {}: {error}", name.escape_debug()));
    match error.kind() {
        io::ErrorKind::NotFound => 127,
        _ => 126,
    }
}

fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "process_capture: {message}");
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
