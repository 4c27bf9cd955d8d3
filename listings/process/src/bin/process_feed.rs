//! Sends bytes through a program: `process_feed PROGRAM [ARG...] < INPUT`.
//!
//! The input is held in memory, and may be up to 64 MiB. The exit status is the child's.
//! A signal to this program alone leaves its children running. `process_safe feed` stops them.

use std::cell::{Cell, UnsafeCell};
#[cfg(unix)]
use std::ffi::c_short;
use std::ffi::{CStr, CString, OsString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Read, Write};
use std::mem::zeroed;
use std::process::ExitCode;
use std::{env, ptr, slice};
#[cfg(unix)]
use std::{fs::File, mem::ManuallyDrop, os::fd::FromRawFd};

use libuv_sys2::{
    uv_buf_t, uv_close, uv_err_name_r, uv_errno_t_UV_ECANCELED as UV_ECANCELED,
    uv_errno_t_UV_ECONNRESET as UV_ECONNRESET, uv_errno_t_UV_EOF as UV_EOF,
    uv_errno_t_UV_EPIPE as UV_EPIPE, uv_handle_t, uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE,
    uv_handle_type_UV_PROCESS as UV_PROCESS, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_t, uv_process_flags, uv_process_options_t, uv_process_t, uv_read_start,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_spawn, uv_stdio_container_t,
    uv_stdio_flags, uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE,
    uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stdio_flags_UV_READABLE_PIPE as UV_READABLE_PIPE,
    uv_stdio_flags_UV_WRITABLE_PIPE as UV_WRITABLE_PIPE, uv_stream_t, uv_strerror_r, uv_walk,
    uv_write, uv_write_t,
};

const BUFFER_BYTES: usize = 64 * 1024;
const LIMIT_MIB: usize = 64;

/// The loop's `data` points to this.
struct Feed {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    input: Vec<u8>,
    /// The pipe to the child's standard input, until it is closed.
    stdin: Cell<Option<*mut uv_pipe_t>>,
    code: Cell<u8>,
    failed: Cell<bool>,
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
        let _ = writeln!(io::stderr(), "usage: process_feed PROGRAM [ARG...] < INPUT");
        return Ok(2);
    }
    let input = match read_input() {
        Ok(input) => input,
        Err(error) => {
            complain(format!("cannot read the input: {error}"));
            return Ok(1);
        }
    };
    let feed = Feed {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        input,
        stdin: Cell::new(None),
        code: Cell::new(0),
        failed: Cell::new(false),
    };
    Ok(match run(&feed, &command) {
        Ok(()) if feed.failed.get() => 1,
        Ok(()) => feed.code.get(),
        Err(error) => cannot_run(&command[0], &error),
    })
}

fn read_input() -> io::Result<Vec<u8>> {
    let limit = LIMIT_MIB << 20;
    let mut input = Vec::new();
    // SAFETY: descriptor 0 is open, and `ManuallyDrop` leaves it so.
    #[cfg(unix)]
    let stdin = &*ManuallyDrop::new(unsafe { File::from_raw_fd(0) });
    #[cfg(windows)]
    let stdin = io::stdin();
    let mut stdin = stdin.take(limit as u64 + 1);
    while let Err(error) = stdin.read_to_end(&mut input) {
        if error.kind() != io::ErrorKind::WouldBlock {
            return Err(error);
        }
        #[cfg(unix)]
        wait_for(0, libc::POLLIN);
    }
    if input.len() > limit {
        return Err(io::Error::other(format!("more than {LIMIT_MIB} MiB")));
    }
    Ok(input)
}

fn run(feed: &Feed, command: &[CString]) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `feed` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(feed).cast_mut().cast();

        let started = start(event_loop, feed, command);
        // After a failure too, since there are handles to finish closing.
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to `feed`.
unsafe fn start(event_loop: *mut uv_loop_t, feed: &Feed, command: &[CString]) -> io::Result<()> {
    // SAFETY: the pipes and the request are freed by their last callbacks, or
    // here when none will come. `feed.input` outlives the loop.
    unsafe {
        let [stdin, stdout] = [(); 2].map(|()| {
            let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
            pipe
        });
        let stdio = [
            piped(stdin, UV_READABLE_PIPE),
            piped(stdout, UV_WRITABLE_PIPE),
            inherit(2),
        ];
        spawn(event_loop, command, stdio, 0)?;
        feed.stdin.set(Some(stdin));
        assert_eq!(
            uv_read_start(stdout.cast(), Some(on_alloc), Some(on_read)),
            0
        );

        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        let buf = buf_of(&feed.input);
        let status = uv_write(request, stdin.cast(), &buf, 1, Some(on_write));
        if status < 0 {
            drop(Box::from_raw(request));
            end_input(feed, status);
        }
    }
    Ok(())
}
// ANCHOR_END: start

// ANCHOR: on_write
unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: the box came from `start`. The pipe's close callback has not run,
    // and the `Feed` outlives the loop.
    unsafe {
        let feed = &*(*(*(*request).handle).loop_).data.cast::<Feed>();
        drop(Box::from_raw(request));
        end_input(feed, status);
    }
}

/// Closes the child's input, so that it reads EOF.
fn end_input(feed: &Feed, status: c_int) {
    // A child may stop reading, or exit, before it has had everything.
    if !matches!(status, 0 | UV_EPIPE | UV_EOF | UV_ECONNRESET | UV_ECANCELED) {
        complain(format!("cannot write to the child: {}", uv_error(status)));
        feed.failed.set(true);
    }
    if let Some(stdin) = feed.stdin.take() {
        // SAFETY: the `Feed` holds the pipe only while it is open.
        unsafe { uv_close(stdin.cast(), Some(on_close)) };
    }
}
// ANCHOR_END: on_write

// ANCHOR: on_exit
unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: the `Feed` outlives the loop, and a process exits only once.
    unsafe {
        let feed = &*(*(*process).loop_).data.cast::<Feed>();
        feed.code.set(exit_code(status, signal));
        end_input(feed, 0);
        uv_close(process.cast(), Some(on_close));
    }
}
// ANCHOR_END: on_exit

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Feed` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let feed = &*(*(*handle).loop_).data.cast::<Feed>();
        (*buf).base = feed.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

unsafe extern "C" fn on_read(pipe: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: libuv has put `nread` bytes in the buffer. A pipe that is reading
    // is open, and the `Feed` outlives the loop.
    unsafe {
        let result = match nread {
            1.. => print(slice::from_raw_parts((*buf).base.cast(), nread as usize)),
            0 => Ok(()),
            _ if nread == UV_EOF as isize => return uv_close(pipe.cast(), Some(on_close)),
            _ => Err(uv_error(nread as c_int)),
        };
        if let Err(error) = result {
            complain(format!("cannot pass on the output: {error}"));
            let feed = &*(*(*pipe).loop_).data.cast::<Feed>();
            feed.failed.set(true);
            uv_close(pipe.cast(), Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    unsafe {
        match (*handle).type_ {
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

/// Starts `command`, which must not be empty. On failure, disposes of the pipes and the process handle.
///
/// # Safety
/// The loop is initialised, and the pipes in `stdio` are new.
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

/// Connects `pipe` to the child. `direction` is from the child's side.
fn piped(pipe: *mut uv_pipe_t, direction: uv_stdio_flags) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_CREATE_PIPE | direction;
    slot.data.stream = pipe.cast();
    slot
}

/// Gives the child a copy of our descriptor `fd`.
fn inherit(fd: c_int) -> uv_stdio_container_t {
    // SAFETY: all zeroes is a valid container.
    let mut slot = unsafe { zeroed::<uv_stdio_container_t>() };
    slot.flags = UV_INHERIT_FD;
    slot.data.fd = fd;
    slot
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
    let _ = writeln!(io::stderr(), "process_feed: {message}");
}

/// Describes `bytes` for a write, which never changes them.
fn buf_of(bytes: &[u8]) -> uv_buf_t {
    uv_buf_t {
        base: bytes.as_ptr().cast_mut().cast(),
        len: bytes.len().min(u32::MAX as usize) as _,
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
