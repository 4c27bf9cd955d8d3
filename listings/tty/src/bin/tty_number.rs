//! Numbers the lines of standard input, whether it is a terminal, a pipe, a socket or a file.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::process::ExitCode;
#[cfg(unix)]
use std::sync::atomic::{AtomicI32, Ordering};
use std::{env, ptr, slice};

use libuv_sys2::{
    uv_buf_t, uv_close, uv_err_name_r, uv_errno_t_UV_EOF as UV_EOF, uv_fs_fstat, uv_fs_read,
    uv_fs_req_cleanup, uv_fs_t, uv_guess_handle, uv_handle_t,
    uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TTY as UV_TTY, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_read_start, uv_read_stop, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_strerror_r, uv_tcp_init,
    uv_tcp_open, uv_tcp_t, uv_tty_init, uv_tty_t, uv_walk,
};

const STDIN: c_int = 0;
const STDOUT: c_int = 1;
const BUFFER_BYTES: usize = 64 * 1024;
/// The signals that commonly end a process, and can be caught.
#[cfg(unix)]
const FATAL: [c_int; 5] = [
    libc::SIGHUP,
    libc::SIGINT,
    libc::SIGQUIT,
    libc::SIGTERM,
    libc::SIGABRT,
];

/// The flags that standard input came with.
#[cfg(unix)]
static FLAGS: AtomicI32 = AtomicI32::new(0);

/// The loop's `data` points to this.
struct State {
    /// Every read lands here, and is dealt with before the next one.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    lines: Cell<u64>,
    in_line: Cell<bool>,
    error: Cell<Option<io::Error>>,
}

impl State {
    fn buf(&self) -> uv_buf_t {
        uv_buf_t {
            base: self.buffer.get().cast(),
            len: BUFFER_BYTES as _,
        }
    }

    // ANCHOR: consume
    /// Takes the result of a read from either source. True means "read on".
    ///
    /// # Safety
    /// A positive `result` counts bytes in the buffer, and no read is in flight.
    unsafe fn consume(&self, result: isize) -> bool {
        if result <= 0 {
            self.error
                .set(check(result as c_int).map_err(in_input).err());
            return false;
        }
        // SAFETY: the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(self.buffer.get().cast(), result as usize) };
        let Err(error) = write_stdout(&self.number(bytes)) else {
            return true;
        };
        if error.kind() != io::ErrorKind::BrokenPipe {
            let error = io::Error::other(format!("standard output: {error}"));
            self.error.set(Some(error));
        }
        false
    }
    // ANCHOR_END: consume

    /// A read may end anywhere, so `in_line` carries over to the next.
    fn number(&self, bytes: &[u8]) -> Vec<u8> {
        let mut text = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if !self.in_line.replace(!piece.ends_with(b"\n")) {
                self.lines.set(self.lines.get() + 1);
                write!(text, "{:6}\t", self.lines.get()).expect("a Vec takes any write");
            }
            text.extend_from_slice(piece);
        }
        text
    }
}

// ANCHOR: start
/// # Safety
/// The loop is initialised, and its `data` points to a `State`.
unsafe fn start(event_loop: *mut uv_loop_t) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    // A failed `uv_tty_init` leaves nothing on the loop.
    unsafe {
        let stream: *mut uv_stream_t = match uv_guess_handle(STDIN) {
            UV_TTY => {
                let tty = Box::into_raw(Box::new(zeroed::<uv_tty_t>()));
                let status = uv_tty_init(event_loop, tty, STDIN, 0);
                check(status).inspect_err(|_| drop(Box::from_raw(tty)))?;
                tty.cast()
            }
            UV_NAMED_PIPE => {
                let pipe = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
                assert_eq!(uv_pipe_init(event_loop, pipe, 0), 0);
                check(uv_pipe_open(pipe, STDIN))?;
                pipe.cast()
            }
            UV_TCP => {
                let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
                assert_eq!(uv_tcp_init(event_loop, tcp), 0);
                check(uv_tcp_open(tcp, STDIN as _))?;
                tcp.cast()
            }
            _ if would_feed_itself() => return Err(io::Error::other("input file is output file")),
            _ => return read_file(event_loop),
        };
        check(uv_read_start(stream, Some(on_alloc), Some(on_read)))
    }
}
// ANCHOR_END: start

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `State` outlives the loop, and `buf` is ours to fill in.
    unsafe { *buf = (*(*(*handle).loop_).data.cast::<State>()).buf() };
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, _: *const uv_buf_t) {
    let result = match nread {
        0 => return, // nothing to read just now
        _ if nread == UV_EOF as isize => 0,
        _ => nread,
    };
    // SAFETY: the `State` outlives the loop. libuv has read into its buffer, and
    // does not read again until this returns.
    unsafe {
        let state = &*(*(*stream).loop_).data.cast::<State>();
        if !state.consume(result) {
            uv_read_stop(stream);
        }
    }
}
// ANCHOR_END: on_read

// ANCHOR: read_file
/// # Safety
/// The loop's `data` points to a `State`, and no read is in flight.
unsafe fn read_file(event_loop: *mut uv_loop_t) -> io::Result<()> {
    // SAFETY: the request lives until `on_file_read`, or is freed here when no
    // callback will come. libuv copies the list of buffers.
    unsafe {
        let buf = (*(*event_loop).data.cast::<State>()).buf();
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        let status = uv_fs_read(event_loop, request, STDIN, &buf, 1, -1, Some(on_file_read));
        check(status).inspect_err(|_| drop(Box::from_raw(request)))
    }
}

unsafe extern "C" fn on_file_read(request: *mut uv_fs_t) {
    // SAFETY: libuv is done with the request and the buffer, and the `State`
    // outlives the loop.
    unsafe {
        let (event_loop, result) = ((*request).loop_, (*request).result);
        uv_fs_req_cleanup(request);
        drop(Box::from_raw(request));
        let state = &*(*event_loop).data.cast::<State>();
        if state.consume(result) {
            state
                .error
                .set(read_file(event_loop).map_err(in_input).err());
        }
    }
}
// ANCHOR_END: read_file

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

/// Whether the output goes to the file that is being read, which would then never end.
fn would_feed_itself() -> bool {
    // SAFETY: with no callback, `uv_fs_fstat` needs no loop, and is done when it returns.
    let [input, output] = [STDIN, STDOUT].map(|fd| unsafe {
        let mut request = zeroed::<uv_fs_t>();
        uv_fs_fstat(ptr::null_mut(), &mut request, fd, None);
        uv_fs_req_cleanup(&mut request);
        request.statbuf
    });
    input.st_mode & libc::S_IFMT as u64 == libc::S_IFREG as u64
        && input.st_size > 0
        && (input.st_dev, input.st_ino) == (output.st_dev, output.st_ino)
}

fn in_input(error: io::Error) -> io::Error {
    io::Error::other(format!("standard input: {error}"))
}

fn main() -> ExitCode {
    if env::args_os().len() > 1 {
        let _ = writeln!(io::stderr(), "usage: tty_number < INPUT");
        return ExitCode::from(2);
    }
    #[cfg(unix)]
    let result = filter_and_restore();
    #[cfg(windows)]
    let result = filter();
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "tty_number: {error}");
            ExitCode::FAILURE
        }
    }
}

#[cfg(unix)]
fn filter_and_restore() -> io::Result<()> {
    // ANCHOR: flags
    // SAFETY: this `fcntl` command takes no pointers.
    let flags = unsafe { libc::fcntl(STDIN, libc::F_GETFL) };
    FLAGS.store(flags, Ordering::Relaxed);
    restore_on_fatal_signals();
    let result = filter();
    // SAFETY: nor does this one, and libuv has left descriptor 0 open.
    unsafe { libc::fcntl(STDIN, libc::F_SETFL, flags) };
    // ANCHOR_END: flags
    result
}

#[cfg(unix)]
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

#[cfg(unix)]
extern "C" fn on_fatal(number: c_int) {
    // SAFETY: both functions are async-signal-safe.
    unsafe {
        libc::fcntl(STDIN, libc::F_SETFL, FLAGS.load(Ordering::Relaxed));
        libc::raise(number);
    }
}

fn filter() -> io::Result<()> {
    let state = State {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        lines: Cell::new(0),
        in_line: Cell::new(false),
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

        let started = start(event_loop).map_err(in_input);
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
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            UV_TCP => drop(Box::from_raw(handle.cast::<uv_tcp_t>())),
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
