//! Answers each line with its FNV-1a hash, computed on the pool: `tcp_line_server [ADDR]`.
//!
//! A line over 64 KiB gets an error and ends the connection. A connection that is
//! idle for 30 s is closed, and `IDLE_MS` in the environment changes that time.
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_int, c_void};
use std::io::{self, BufRead, Write};
use std::mem::{take, zeroed};
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::rc::Rc;
use std::{env, ptr, slice};

use libuv_sys2::{
    sockaddr_in, sockaddr_storage, uv_accept, uv_buf_t, uv_cancel, uv_close, uv_err_name_r,
    uv_errno_t_UV_EALREADY as UV_EALREADY, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_ip4_addr, uv_ip6_addr, uv_is_closing, uv_listen,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_queue_work, uv_read_start, uv_read_stop, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_send_buffer_size, uv_shutdown, uv_shutdown_t,
    uv_signal_init, uv_signal_start, uv_signal_t, uv_stop, uv_stream_t, uv_strerror_r, uv_tcp_bind,
    uv_tcp_getsockname, uv_tcp_init, uv_tcp_nodelay, uv_tcp_t, uv_timer_again, uv_timer_init,
    uv_timer_start, uv_timer_t, uv_unref, uv_walk, uv_work_t, uv_write, uv_write_t,
};

const BUFFER_BYTES: usize = 64 * 1024;
const DRAIN_MS: u64 = 2000;
const DEFAULT_IDLE_MS: u64 = 30_000;

// ANCHOR: limits
/// The longest line, without its ending.
const MAX_LINE_BYTES: usize = 64 * 1024;
const MAX_LINES_PER_JOB: usize = 256;
/// The most jobs, waiting replies and writes that one connection has in all.
const MAX_IN_FLIGHT: usize = 4;
// ANCHOR_END: limits

// ANCHOR: framer
/// Cuts a stream of bytes into lines.
#[derive(Default)]
struct Framer {
    /// What is left of the latest read.
    unread: VecDeque<u8>,
    /// The start of a line whose end has not been found.
    line: Vec<u8>,
}

enum Frame {
    Line(Vec<u8>),
    Incomplete,
    TooLong,
}
// ANCHOR_END: framer

// ANCHOR: next
impl Framer {
    /// The next line, without its ending. `at_end` says that no more bytes will come.
    fn next(&mut self, at_end: bool) -> Frame {
        let moved = self.unread.read_until(b'\n', &mut self.line);
        moved.expect("reading from memory cannot fail");
        if self.unread.is_empty() {
            self.unread.shrink_to_fit();
        }
        let (length, complete) = match &self.line[..] {
            [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] => (text.len(), true),
            // The next read may bring the other half of a CRLF.
            [text @ .., b'\r'] if !at_end => (text.len(), false),
            text => (text.len(), at_end && !text.is_empty()),
        };
        if length > MAX_LINE_BYTES {
            Frame::TooLong
        } else if complete {
            self.line.truncate(length);
            Frame::Line(take(&mut self.line))
        } else {
            Frame::Incomplete
        }
    }
}
// ANCHOR_END: next

/// What all connections share. The loop's `data` points to it.
struct Server {
    /// Every read lands here, and is dealt with before the next one.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// The listening handle, until the first signal closes it.
    listener: Cell<Option<*mut uv_tcp_t>>,
    idle_ms: u64,
}

// ANCHOR: connection
/// The socket, the timer and each job hold one `Rc` of this.
#[derive(Default)]
struct Connection {
    /// Both handles are open until `closed` is set, and may be freed after that.
    socket: *mut uv_stream_t,
    timer: *mut uv_timer_t,
    closed: Cell<bool>,

    framer: RefCell<Framer>,
    /// Replies that are not yet with `uv_write`, in the order of their lines.
    replies: RefCell<VecDeque<Reply>>,
    /// Writes whose callback has not run.
    writes: Cell<usize>,

    /// The client has half-closed.
    at_end: Cell<bool>,
    /// A line was too long, so all further input is thrown away.
    discarding: Cell<bool>,
    shutdown_asked: Cell<bool>,
    shutdown_done: Cell<bool>,
}
// ANCHOR_END: connection

// ANCHOR: reply
enum Reply {
    /// A job whose `on_hashed` has not run.
    Hashing(*mut uv_work_t),
    Ready(Vec<u8>),
}
// ANCHOR_END: reply

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    // SAFETY: the `Server` outlives the loop. Each handle stays at its heap
    // address, and keeps its `Rc`, until `on_close`.
    unsafe {
        let event_loop = (*listener).loop_;
        let idle_ms = (*(*event_loop).data.cast::<Server>()).idle_ms;
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_tcp_init(event_loop, socket), 0);
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        let connection = Rc::new(Connection {
            socket: socket.cast(),
            timer,
            ..Connection::default()
        });
        (*socket).data = Rc::into_raw(connection.clone()).cast_mut().cast();
        (*timer).data = Rc::into_raw(connection.clone()).cast_mut().cast();

        assert_eq!(uv_timer_start(timer, Some(on_idle), idle_ms, idle_ms), 0);
        if status < 0
            || uv_accept(listener, socket.cast()) < 0
            || uv_tcp_nodelay(socket, 1) < 0
            || uv_send_buffer_size(socket.cast(), &mut (BUFFER_BYTES as c_int)) < 0
        {
            connection.close();
        }
        connection.advance();
    }
}
// ANCHOR_END: on_connection

// ANCHOR: connection_of
/// The connection that owns a socket or a timer.
///
/// # Safety
/// `data` is that handle's, and its close callback has not run.
unsafe fn connection_of(data: *mut c_void) -> Rc<Connection> {
    // SAFETY: the handle's own `Rc` is still there, and this adds another.
    unsafe {
        Rc::increment_strong_count(data.cast::<Connection>());
        Rc::from_raw(data.cast::<Connection>())
    }
}
// ANCHOR_END: connection_of

impl Connection {
    // ANCHOR: advance
    /// Does whatever the latest event has made possible.
    fn advance(self: &Rc<Self>) {
        if self.closed.get() {
            return;
        }
        self.start_jobs();
        let result = self.write_replies().and_then(|()| self.steer());
        if result.is_err() || (self.at_end.get() && self.shutdown_done.get()) {
            self.close();
        }
    }
    // ANCHOR_END: advance

    // ANCHOR: start_jobs
    fn start_jobs(self: &Rc<Self>) {
        let mut framer = self.framer.borrow_mut();
        let mut replies = self.replies.borrow_mut();
        while replies.len() + self.writes.get() < MAX_IN_FLIGHT {
            let mut lines = Vec::new();
            let mut too_long = false;
            while lines.len() < MAX_LINES_PER_JOB && !too_long {
                match framer.next(self.at_end.get()) {
                    Frame::Line(line) => lines.push(line),
                    Frame::TooLong => too_long = true,
                    Frame::Incomplete => break,
                }
            }
            if lines.is_empty() && !too_long {
                break;
            }
            if too_long {
                *framer = Framer::default();
                self.discarding.set(true);
            }
            replies.push_back(Reply::Hashing(self.queue_job(lines, too_long)));
        }
    }
    // ANCHOR_END: start_jobs

    fn queue_job(self: &Rc<Self>, lines: Vec<Vec<u8>>, too_long: bool) -> *mut uv_work_t {
        let batch = Batch {
            lines,
            too_long,
            reply: Vec::new(),
        };
        let connection = self.clone();
        // SAFETY: `advance` found the socket open. The request and the job live
        // until `on_hashed`, and only the pool touches the job before then.
        unsafe {
            let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
            (*request).data = Box::into_raw(Box::new(Job { connection, batch })).cast();
            let status = uv_queue_work((*self.socket).loop_, request, Some(hash), Some(on_hashed));
            assert_eq!(status, 0);
            request
        }
    }

    // ANCHOR: write_replies
    /// Writes replies from the front, up to the first that is not ready.
    fn write_replies(&self) -> io::Result<()> {
        let mut replies = self.replies.borrow_mut();
        while let Some(Reply::Ready(bytes)) = replies.front_mut() {
            // SAFETY: `advance` found the socket open.
            unsafe { queue(self.socket, take(bytes))? };
            self.writes.set(self.writes.get() + 1);
            replies.pop_front();
        }
        Ok(())
    }
    // ANCHOR_END: write_replies

    // ANCHOR: steer
    /// Half-closes after the last reply, and reads only when input has somewhere to go.
    fn steer(&self) -> io::Result<()> {
        let framer = self.framer.borrow();
        let wants_bytes = framer.unread.is_empty() && !self.at_end.get();
        let no_more_lines = self.discarding.get()
            || (self.at_end.get() && framer.unread.is_empty() && framer.line.is_empty());
        let answered = no_more_lines && self.replies.borrow().is_empty();
        // SAFETY: `advance` found the socket open.
        unsafe {
            if answered && !self.shutdown_asked.replace(true) {
                finish(self.socket)?;
            }
            if !wants_bytes {
                return check(uv_read_stop(self.socket));
            }
            match uv_read_start(self.socket, Some(on_alloc), Some(on_read)) {
                UV_EALREADY => Ok(()),
                status => check(status),
            }
        }
    }
    // ANCHOR_END: steer

    /// Starts the idle time afresh.
    fn touch(&self) {
        if !self.closed.get() {
            // SAFETY: the timer is open until `closed` is set.
            assert_eq!(unsafe { uv_timer_again(self.timer) }, 0);
        }
    }

    // ANCHOR: close
    fn close(&self) {
        if self.closed.replace(true) {
            return;
        }
        // SAFETY: both handles were open until now, and a request stays
        // allocated for as long as its reply is `Hashing`.
        unsafe {
            close(self.socket.cast());
            close(self.timer.cast());
            for reply in self.replies.borrow().iter() {
                if let Reply::Hashing(request) = reply {
                    uv_cancel(request.cast()); // too late for a running job, which is harmless
                }
            }
        }
    }
    // ANCHOR_END: close
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let server = &*(*(*handle).loop_).data.cast::<Server>();
        (*buf).base = server.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: a stream that is reading is open.
    let connection = unsafe { connection_of((*stream).data) };
    match nread {
        1.. if connection.discarding.get() => {}
        1.. => {
            // SAFETY: libuv has put `nread` bytes in the buffer.
            let bytes = unsafe { slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize) };
            connection.framer.borrow_mut().unread.extend(bytes);
            connection.touch();
        }
        0 => {}
        _ if nread == UV_EOF as isize => connection.at_end.set(true),
        _ => connection.close(),
    }
    connection.advance();
}
// ANCHOR_END: on_read

// ANCHOR: job
struct Job {
    /// Not `Send`, so the worker must not touch it.
    connection: Rc<Connection>,
    batch: Batch,
}

/// The part of a job that crosses threads.
struct Batch {
    lines: Vec<Vec<u8>>,
    /// Whether the line after these was too long.
    too_long: bool,
    reply: Vec<u8>,
}

/// Fails to compile if `Batch` gains a field that may not cross threads.
const _: () = {
    const fn is_send<T: Send>() {}
    is_send::<Batch>();
};

unsafe extern "C" fn hash(request: *mut uv_work_t) {
    // SAFETY: a `Batch` is `Send`, and is this thread's alone until `on_hashed`.
    let batch = unsafe { &mut (*(*request).data.cast::<Job>()).batch };
    for line in take(&mut batch.lines) {
        let _ = writeln!(batch.reply, "{:016x}", fnv1a(&line));
    }
    if batch.too_long {
        let _ = writeln!(batch.reply, "error: line over {MAX_LINE_BYTES} bytes");
    }
}
// ANCHOR_END: job

fn fnv1a(bytes: &[u8]) -> u64 {
    bytes.iter().fold(0xcbf2_9ce4_8422_2325, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

// ANCHOR: on_hashed
/// A job is cancelled only by `Connection::close`, so the status adds nothing.
unsafe extern "C" fn on_hashed(request: *mut uv_work_t, _: c_int) {
    // SAFETY: the box came from `queue_job`, and the pool is done with it.
    let Job { connection, batch } = *unsafe { Box::from_raw((*request).data.cast::<Job>()) };
    for reply in connection.replies.borrow_mut().iter_mut() {
        if matches!(reply, Reply::Hashing(waiting) if *waiting == request) {
            *reply = Reply::Ready(batch.reply);
            break;
        }
    }
    // SAFETY: the box came from `queue_job`, and no reply points to it any more.
    drop(unsafe { Box::from_raw(request) });
    connection.touch();
    connection.advance();
}
// ANCHOR_END: on_hashed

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
    let connection = unsafe {
        let stream = (*request).handle;
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
        connection_of((*stream).data)
    };
    connection.writes.set(connection.writes.get() - 1);
    if status < 0 {
        connection.close();
    }
    connection.touch();
    connection.advance();
}

/// Half-closes the connection once all that is queued has been written.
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

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, status: c_int) {
    // SAFETY: the box came from `finish`, and this runs before the close callback.
    let connection = unsafe {
        let stream = (*request).handle;
        drop(Box::from_raw(request));
        connection_of((*stream).data)
    };
    connection.shutdown_done.set(true);
    if status < 0 {
        connection.close();
    }
    connection.advance();
}

// ANCHOR: on_idle
unsafe extern "C" fn on_idle(timer: *mut uv_timer_t) {
    // SAFETY: a timer that fires is open.
    let connection = unsafe { connection_of((*timer).data) };
    // A client that is waiting for the pool is not the idle one.
    if connection.replies.borrow().is_empty() {
        connection.close();
    }
}
// ANCHOR_END: on_idle

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: tcp_line_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let Some(idle_ms) = idle_setting() else {
        let message = "IDLE_MS must be a whole number above 0";
        let _ = writeln!(io::stderr(), "tcp_line_server: {message}");
        return ExitCode::from(2);
    };
    let Err(error) = serve(address, idle_ms) else {
        return ExitCode::SUCCESS;
    };
    let message = format!("cannot listen on {address}: {error}");
    let _ = writeln!(io::stderr(), "tcp_line_server: {message}");
    ExitCode::FAILURE
}

fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}

fn idle_setting() -> Option<u64> {
    match env::var_os("IDLE_MS") {
        None => Some(DEFAULT_IDLE_MS),
        Some(text) => text.to_str()?.parse().ok().filter(|&ms| ms > 0),
    }
}

fn serve(address: SocketAddr, idle_ms: u64) -> io::Result<()> {
    let server = Box::new(Server {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        listener: Cell::new(None),
        idle_ms,
    });
    // SAFETY: the loop is freed only once closed, and `server` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        (*event_loop).data = ptr::from_ref(&*server).cast_mut().cast();

        let started = start(event_loop, address);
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
/// The loop is initialised, and its `data` points to a `Server`.
unsafe fn start(event_loop: *mut uv_loop_t, address: SocketAddr) -> io::Result<()> {
    get_ready();
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    let address = unsafe {
        let server = &*(*event_loop).data.cast::<Server>();
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        server.listener.set(Some(listener));
        listen(listener, address)?
    };
    writeln!(io::stdout(), "listening on {address}")
        .and_then(|()| io::stdout().flush())
        .map_err(|error| io::Error::other(format!("standard output: {error}")))
}

/// Listens on `address`, and returns it with the port that the system chose.
///
/// # Safety
/// `listener` is initialised and not closing.
unsafe fn listen(listener: *mut uv_tcp_t, mut address: SocketAddr) -> io::Result<SocketAddr> {
    let mut storage = to_sockaddr(address)?;
    let mut length = size_of_val(&storage) as c_int;
    let name = (&raw mut storage).cast();
    // SAFETY: `name` has room for any address, and both families keep the port
    // at the same offset.
    let port = unsafe {
        check(uv_tcp_bind(listener, name, 0))?;
        let backlog = 4096; // The system may lower it.
        check(uv_listen(listener.cast(), backlog, Some(on_connection)))?;
        check(uv_tcp_getsockname(listener, name, &mut length))?;
        (*name.cast::<sockaddr_in>()).sin_port
    };
    address.set_port(u16::from_be(port));
    Ok(address)
}

fn to_sockaddr(address: SocketAddr) -> io::Result<sockaddr_storage> {
    let ip = CString::new(address.ip().to_string())?;
    let port = c_int::from(address.port());
    // SAFETY: `ip` is a C string, and `storage` has room for either family.
    unsafe {
        let mut storage = zeroed::<sockaddr_storage>();
        let name = &raw mut storage;
        match address {
            SocketAddr::V4(_) => check(uv_ip4_addr(ip.as_ptr(), port, name.cast()))?,
            SocketAddr::V6(address) => {
                check(uv_ip6_addr(ip.as_ptr(), port, name.cast()))?;
                // This is `sin6_scope_id`, which Windows puts in a union.
                *name.cast::<u32>().add(6) = address.scope_id();
            }
        }
        Ok(storage)
    }
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: the `Server` outlives the loop, and holds the listener only while
    // it is open. The timer stays at its heap address until `on_close` frees it.
    unsafe {
        let event_loop = (*signal).loop_;
        let server = &*(*event_loop).data.cast::<Server>();
        let Some(listener) = server.listener.take() else {
            return; // one Ctrl-C can arrive twice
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
    // Only a connection's handles have `data`.
    unsafe {
        match (*handle).data.is_null() {
            true => close(handle),
            false => connection_of((*handle).data).close(),
        }
    }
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

// ANCHOR: on_close
unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    // A `data` that is set came from `Rc::into_raw`.
    unsafe {
        if !(*handle).data.is_null() {
            drop(Rc::from_raw((*handle).data.cast::<Connection>()));
        }
        match (*handle).type_ {
            UV_TCP => drop(Box::from_raw(handle.cast::<uv_tcp_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}
// ANCHOR_END: on_close

/// Unblocks signals, since a mask is inherited. Then waits for room to print a
/// line, while a signal can still end the process.
fn get_ready() {
    #[cfg(unix)]
    // SAFETY: zero is an empty signal set, and a valid `pollfd`.
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &zeroed(), ptr::null_mut());
        let mut output = zeroed::<libc::pollfd>();
        (output.fd, output.events) = (libc::STDOUT_FILENO, libc::POLLOUT);
        libc::poll(&mut output, 1, -1);
    }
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
