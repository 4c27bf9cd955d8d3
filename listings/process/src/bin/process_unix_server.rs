//! An echo server on a Unix socket: `process_unix_server PATH`.
//!
//! On SIGINT or SIGTERM it removes the socket, and gives its clients two seconds to finish.
//!
//! Unix only: a socket with a file of its own is a Unix socket.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, ptr, slice};

use libuv_sys2::{
    UV_PIPE_NO_TRUNCATE, uv_accept, uv_buf_t, uv_close, uv_err_name_r,
    uv_errno_t_UV_EADDRINUSE as UV_EADDRINUSE, uv_errno_t_UV_EAGAIN as UV_EAGAIN,
    uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TIMER as UV_TIMER, uv_is_closing,
    uv_listen, uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe_bind2, uv_pipe_init, uv_pipe_t,
    uv_read_start, uv_read_stop, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown,
    uv_shutdown_t, uv_signal_init, uv_signal_start, uv_signal_t, uv_stop, uv_stream_t,
    uv_strerror_r, uv_timer_init, uv_timer_start, uv_timer_t, uv_try_write, uv_unref, uv_walk,
    uv_write, uv_write_t,
};

const BUFFER_BYTES: usize = 64 * 1024;
const DRAIN_MS: u64 = 2000;

/// What all connections share. The loop's `data` points to it.
struct Server {
    /// Every read lands here, and is dealt with before the next one.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// The listening handle, until the first signal closes it.
    listener: Cell<Option<*mut uv_pipe_t>>,
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let server = &*(*(*handle).loop_).data.cast::<Server>();
        (*buf).base = server.buffer.get().cast();
        (*buf).len = BUFFER_BYTES;
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let path = match &arguments[..] {
        [path] if !path.is_empty() => Path::new(path),
        _ => {
            let _ = writeln!(io::stderr(), "usage: process_unix_server PATH");
            return ExitCode::from(2);
        }
    };
    unblock(libc::SIGINT);
    unblock(libc::SIGTERM);
    // Wait for room for the first line now, while a signal can still end us.
    is_ready(1, libc::POLLOUT, -1);
    let server = Server {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        listener: Cell::new(None),
    };
    match serve(&server, path) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format!("cannot listen on {}: {error}", one_line(path)));
            ExitCode::FAILURE
        }
    }
}

fn serve(server: &Server, path: &Path) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `server` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(server).cast_mut().cast();

        let started = start(event_loop, server, path);
        if started.is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

/// Watches for signals, listens, and says where.
///
/// # Safety
/// The loop is initialised, and its `data` points to `server`.
unsafe fn start(event_loop: *mut uv_loop_t, server: &Server, path: &Path) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        let listener = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, listener, 0), 0);
        server.listener.set(Some(listener));
        listen(listener, path)?;
    }
    writeln!(io::stdout(), "listening on {}", one_line(path))?;
    io::stdout().flush()
}

// ANCHOR: listen
/// # Safety
/// `listener` is initialised and not closing.
unsafe fn listen(listener: *mut uv_pipe_t, path: &Path) -> io::Result<()> {
    let name = path.as_os_str().as_bytes();
    let (name, length) = (name.as_ptr().cast(), name.len());
    // SAFETY: `name` points to `length` bytes, which libuv copies.
    unsafe {
        let bind = || uv_pipe_bind2(listener, name, length, UV_PIPE_NO_TRUNCATE);
        let mut status = bind();
        if status == UV_EADDRINUSE {
            let lock = lock_folder(path);
            if lock.is_some() && is_stale(path) {
                fs::remove_file(path)?;
                status = bind();
            }
        }
        check(status)?;
        let backlog = 4096; // The system may lower it.
        check(uv_listen(listener.cast(), backlog, Some(on_connection)))
    }
}
// ANCHOR_END: listen

// ANCHOR: is_stale
/// Whether `path` is a socket that no process has open.
fn is_stale(path: &Path) -> bool {
    let refused = |error: io::Error| error.kind() == io::ErrorKind::ConnectionRefused;
    fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket())
        && UnixDatagram::unbound()
            .and_then(|probe| probe.connect(path))
            .is_err_and(refused)
}
// ANCHOR_END: is_stale

/// Locks the folder that holds `path` until the result is dropped, unless someone else has.
fn lock_folder(path: &Path) -> Option<fs::File> {
    let folder = fs::File::open(path.with_file_name(".")).ok()?;
    // SAFETY: `flock` takes no pointers.
    let status = unsafe { libc::flock(folder.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) };
    (status == 0).then_some(folder)
}

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    if status < 0 {
        return complain(uv_error(status));
    }
    // SAFETY: the new handle stays at its heap address until `on_close` frees it.
    unsafe {
        let client = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init((*listener).loop_, client, 0), 0);
        if uv_accept(listener, client.cast()) < 0
            || uv_read_start(client.cast(), Some(on_alloc), Some(on_read)) < 0
        {
            close(client.cast());
        }
    }
}
// ANCHOR_END: on_connection

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: a stream that is reading is open. libuv has put `nread` bytes in
    // the buffer, and does not read again until this returns.
    unsafe {
        let result = match nread {
            1.. => {
                let bytes = slice::from_raw_parts((*buf).base.cast(), nread as usize);
                send(stream, bytes)
            }
            0 => Ok(()),
            _ if nread == UV_EOF as isize => finish(stream),
            _ => Err(uv_error(nread as c_int)),
        };
        if result.is_err() {
            close(stream.cast());
        }
    }
}

/// Writes what the socket takes now. If bytes are left, queues a copy of them
/// and stops reading until they have gone.
///
/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn send(stream: *mut uv_stream_t, bytes: &[u8]) -> io::Result<()> {
    // SAFETY: `uv_try_write` only reads the bytes, and keeps no pointer to them.
    let written = match unsafe { uv_try_write(stream, &buf_of(bytes), 1) } {
        UV_EAGAIN => 0,
        code @ ..0 => return Err(uv_error(code)),
        count => count as usize,
    };
    if written == bytes.len() {
        return Ok(());
    }
    // SAFETY: the caller vouches for the stream.
    unsafe {
        queue(stream, bytes[written..].to_vec())?;
        check(uv_read_stop(stream))
    }
}

/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn queue(stream: *mut uv_stream_t, bytes: Vec<u8>) -> io::Result<()> {
    // SAFETY: the request and its bytes live until `on_write`, or are freed
    // here when no callback will come.
    unsafe {
        let bytes = Box::into_raw(Box::new(bytes));
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = bytes.cast();
        let status = uv_write(request, stream, &buf_of(&*bytes), 1, Some(on_write));
        if status < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
        }
        check(status)
    }
}

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: both boxes came from `queue`. A stream's write callbacks all run
    // before its close callback.
    unsafe {
        let stream = (*request).handle;
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
        // `uv_read_start` refuses a stream that is closing.
        if status < 0 || uv_read_start(stream, Some(on_alloc), Some(on_read)) < 0 {
            close(stream.cast());
        }
    }
}

/// Closes the connection once all that is queued has been written.
///
/// # Safety
/// `stream` is a connection that has not been freed.
unsafe fn finish(stream: *mut uv_stream_t) -> io::Result<()> {
    // SAFETY: the request lives until `on_shutdown`, or is freed here when no
    // callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));
        let status = uv_shutdown(request, stream, Some(on_shutdown));
        if status < 0 {
            drop(Box::from_raw(request));
        }
        check(status)
    }
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, _: c_int) {
    // SAFETY: the box came from `finish`, and this runs before the close callback.
    unsafe {
        close((*request).handle.cast());
        drop(Box::from_raw(request));
    }
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: the `Server` outlives the loop, and holds the listener only while
    // it is open. The timer stays at its heap address until `on_close` frees it.
    unsafe {
        let event_loop = (*signal).loop_;
        let server = &*(*event_loop).data.cast::<Server>();
        let Some(listener) = server.listener.take() else {
            return uv_stop(event_loop); // a second signal ends the wait
        };
        close(listener.cast());

        let deadline = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, deadline), 0);
        assert_eq!(uv_timer_start(deadline, Some(on_deadline), DRAIN_MS, 0), 0);
        uv_unref(deadline.cast());
    }
}

unsafe extern "C" fn on_deadline(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it.
    unsafe { uv_stop((*timer).loop_) };
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe { close(handle) };
}

/// # Safety
/// `handle` is initialised, and its close callback has not run.
unsafe fn close(handle: *mut uv_handle_t) {
    // SAFETY: the caller vouches for the handle, and the test prevents a second close.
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
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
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

fn one_line(path: &Path) -> String {
    path.to_string_lossy().escape_debug().to_string()
}

fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "process_unix_server: {message}");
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
