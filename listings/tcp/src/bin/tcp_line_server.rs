//! Answers each line with its FNV-1a hash, computed on the pool: `tcp_line_server [ADDR]`.
//!
//! A line over 64 KiB gets an error and ends the connection. A connection that is
//! idle for 30 s is closed, and `IDLE_MS` in the environment changes that time.
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::VecDeque;
use std::ffi::{c_int, c_void};
use std::io::{self, BufRead};
use std::mem::{take, zeroed};
use std::net::SocketAddr;
use std::process::ExitCode;
use std::rc::Rc;
use std::{env, iter, ptr, slice};

use libuv_sys2::{
    uv_accept, uv_buf_init, uv_buf_t, uv_cancel, uv_close, uv_errno_t_UV_EOF as UV_EOF,
    uv_handle_t, uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_is_closing, uv_listen, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_queue_work, uv_read_start, uv_read_stop, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_send_buffer_size, uv_shutdown, uv_shutdown_t,
    uv_signal_init, uv_signal_start, uv_signal_t, uv_stop, uv_stream_t, uv_tcp_bind,
    uv_tcp_getsockname, uv_tcp_init, uv_tcp_nodelay, uv_tcp_t, uv_timer_again, uv_timer_init,
    uv_timer_start, uv_timer_t, uv_unref, uv_walk, uv_work_t, uv_write, uv_write_t,
};
use support::{
    address_argument, buf_of, check, complain, from_sockaddr, say, to_sockaddr, unblock,
    wait_for_room,
};

const BUFFER_BYTES: usize = 64 * 1024;
const MAX_LINE_BYTES: usize = 64 * 1024;
const MAX_LINES_PER_JOB: usize = 1024;
const DRAIN_MS: u64 = 2000;

// ANCHOR: framer
#[derive(Default)]
struct Framer {
    /// What is left of the latest read.
    unread: VecDeque<u8>,
    /// The start of a line whose end has not been found.
    line: Vec<u8>,
    at_end: bool,
    too_long: bool,
}

impl Framer {
    fn next_line(&mut self) -> Option<Vec<u8>> {
        self.unread.read_until(b'\n', &mut self.line).ok()?;
        let (length, complete) = match &self.line[..] {
            [text @ .., b'\r', b'\n'] | [text @ .., b'\n'] => (text.len(), true),
            // The next read may bring the other half of a CRLF.
            [text @ .., b'\r'] if !self.at_end => (text.len(), false),
            text => (text.len(), self.at_end && !text.is_empty()),
        };
        self.too_long |= length > MAX_LINE_BYTES;
        if self.too_long || !complete {
            self.unread = VecDeque::new();
            return None;
        }
        self.line.truncate(length);
        Some(take(&mut self.line))
    }
}
// ANCHOR_END: framer

/// What all connections share. The loop's `data` points to it.
struct Server {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    listener: Cell<Option<*mut uv_tcp_t>>,
    idle_ms: u64,
}

/// The socket, the timer and the job each hold one `Rc` of this.
#[derive(Default)]
struct Connection {
    /// Both handles are open until `closed` is set, and may be freed after that.
    socket: *mut uv_stream_t,
    timer: *mut uv_timer_t,
    closed: Cell<bool>,
    framer: RefCell<Framer>,
    job: Cell<Option<*mut uv_work_t>>,
    /// The bytes on loan to `uv_write`.
    reply: RefCell<Vec<u8>>,
    /// The client has been told that a line was too long.
    refused: Cell<bool>,
}

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    // SAFETY: the `Server` outlives the loop. Each handle lives until `on_close`.
    unsafe {
        let idle_ms = (*(*(*listener).loop_).data.cast::<Server>()).idle_ms;
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, socket), 0);
        assert_eq!(uv_timer_init((*listener).loop_, timer), 0);
        assert_eq!(uv_timer_start(timer, Some(on_idle), idle_ms, idle_ms), 0);
        let connection = Rc::new(Connection {
            socket: socket.cast(),
            timer,
            ..Connection::default()
        });
        (*socket).data = Rc::into_raw(connection.clone()).cast_mut().cast();
        (*timer).data = Rc::into_raw(connection.clone()).cast_mut().cast();
        let failed = status < 0
            || uv_accept(listener, socket.cast()) < 0
            || uv_tcp_nodelay(socket, 1) < 0
            || uv_send_buffer_size(socket.cast(), &mut (BUFFER_BYTES as c_int)) < 0;
        connection.advance(!failed);
    }
}
// ANCHOR_END: on_connection

impl Connection {
    // ANCHOR: advance
    /// Starts whatever comes next: a job, the refusal, the close or a read.
    fn advance(&self, all_is_well: bool) {
        if !all_is_well || self.closed.get() {
            return self.close();
        }
        let mut framer = self.framer.borrow_mut();
        let lines = iter::from_fn(|| framer.next_line());
        let lines: Vec<_> = lines.take(MAX_LINES_PER_JOB).collect();
        // SAFETY: both handles are open, and no job or write is in flight.
        unsafe {
            uv_timer_again(self.timer);
            uv_read_stop(self.socket);
            if !lines.is_empty() {
                self.queue_job(lines);
            } else if framer.too_long && !self.refused.replace(true) {
                self.send(format!("error: line over {MAX_LINE_BYTES} bytes\n").into());
            } else if framer.at_end || uv_read_start(self.socket, Some(on_alloc), Some(on_read)) < 0
            {
                self.close();
            }
        }
    }
    // ANCHOR_END: advance

    /// # Safety
    /// The socket is open, and no job is in flight.
    unsafe fn queue_job(&self, lines: Vec<Vec<u8>>) {
        // SAFETY: `data` came from `Rc::into_raw`. Both boxes live until `on_hashed`.
        unsafe {
            Rc::increment_strong_count((*self.socket).data.cast::<Connection>());
            let connection = Rc::from_raw((*self.socket).data.cast());
            let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
            (*request).data = Box::into_raw(Box::new(Job { connection, lines })).cast();
            let status = uv_queue_work((*self.socket).loop_, request, Some(hash), Some(on_hashed));
            assert_eq!(status, 0);
            self.job.set(Some(request));
        }
    }

    /// Writes a reply, and half-closes behind it if it is the refusal.
    ///
    /// # Safety
    /// The socket is open, and no write is in flight.
    unsafe fn send(&self, reply: Vec<u8>) {
        self.reply.replace(reply);
        let buf = buf_of(&self.reply.borrow());
        // SAFETY: `reply` is left alone until `on_write`. Each request is freed by
        // its callback, or here if it is refused.
        unsafe {
            let write = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
            if uv_write(write, self.socket, &buf, 1, Some(on_write)) < 0 {
                drop(Box::from_raw(write));
                self.close();
            } else if self.refused.get() {
                let shutdown = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));
                if uv_shutdown(shutdown, self.socket, Some(on_shutdown)) < 0 {
                    drop(Box::from_raw(shutdown));
                }
            }
        }
    }

    fn close(&self) {
        if !self.closed.replace(true) {
            // SAFETY: both handles were open until now, and `job` is cleared when freed.
            unsafe {
                uv_close(self.socket.cast(), Some(on_close));
                uv_close(self.timer.cast(), Some(on_close));
                if let Some(request) = self.job.get() {
                    uv_cancel(request.cast()); // too late for a running job, which is harmless
                }
            }
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from. A `data` that is set is an `Rc`.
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

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop.
    let server = unsafe { &*(*(*handle).loop_).data.cast::<Server>() };
    // SAFETY: `buf` is ours to fill in, and `on_read` keeps no pointer to the bytes.
    unsafe { *buf = uv_buf_init(server.buffer.get().cast(), BUFFER_BYTES as u32) };
}

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: the socket holds an `Rc` until its close callback.
    let connection = unsafe { &*(*stream).data.cast::<Connection>() };
    let at_end = nread == UV_EOF as isize;
    match nread {
        0 => return,
        1.. if connection.refused.get() => return,
        1.. => {
            // SAFETY: libuv has put `nread` bytes in the buffer.
            let bytes = unsafe { slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize) };
            connection.framer.borrow_mut().unread.extend(bytes);
        }
        _ => connection.framer.borrow_mut().at_end = at_end,
    }
    connection.advance(nread > 0 || at_end);
}
// ANCHOR_END: on_read

// ANCHOR: job
/// An `Rc` is not `Send`, so the worker touches only `lines`.
struct Job {
    connection: Rc<Connection>,
    lines: Vec<Vec<u8>>,
}

/// Replaces each line with its answer.
unsafe extern "C" fn hash(request: *mut uv_work_t) {
    // SAFETY: this field is `Send`, and is this thread's alone until `on_hashed`.
    let lines = unsafe { &mut (*(*request).data.cast::<Job>()).lines };
    let fnv1a = |hash: u64, &byte: &u8| (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
    for line in lines {
        *line = format!("{:016x}\n", line.iter().fold(0xcbf2_9ce4_8422_2325, fnv1a)).into();
    }
}

unsafe extern "C" fn on_hashed(request: *mut uv_work_t, _: c_int) {
    // SAFETY: both boxes came from `queue_job`. The handles are open until `closed` is set.
    unsafe {
        let Job { connection, lines } = *Box::from_raw(Box::from_raw(request).data.cast());
        connection.job.set(None);
        if !connection.closed.get() {
            uv_timer_again(connection.timer);
            connection.send(lines.concat());
        }
    }
}
// ANCHOR_END: job

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: the box came from `send`, and this runs before the socket's close callback.
    let connection = unsafe { &*(*Box::from_raw(request).handle).data.cast::<Connection>() };
    connection.reply.take();
    connection.advance(status == 0);
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, _: c_int) {
    // SAFETY: the box came from `send`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
}

unsafe extern "C" fn on_idle(timer: *mut uv_timer_t) {
    // SAFETY: the timer holds an `Rc` until its close callback.
    let connection = unsafe { &*(*timer).data.cast::<Connection>() };
    // A client that is waiting for the pool is not the idle one.
    if connection.job.get().is_none() {
        connection.close();
    }
}

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        complain("usage: tcp_line_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000");
        return ExitCode::from(2);
    };
    let idle_ms = env::var_os("IDLE_MS").unwrap_or("30000".into());
    let Ok(idle_ms @ 1..) = idle_ms.to_string_lossy().parse() else {
        complain("tcp_line_server: IDLE_MS must be a whole number above 0");
        return ExitCode::from(2);
    };
    let server = Server {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        listener: Cell::new(None),
        idle_ms,
    };
    let Err(why) = serve(&server, address) else {
        return ExitCode::SUCCESS;
    };
    complain(format!(
        "tcp_line_server: cannot listen on {address}: {why}"
    ));
    ExitCode::FAILURE
}

fn serve(server: &Server, address: SocketAddr) -> io::Result<()> {
    unblock(&[libc::SIGINT, libc::SIGTERM]);
    wait_for_room(1);
    let mut storage = to_sockaddr(address)?;
    let (name, mut length) = ((&raw mut storage).cast(), size_of_val(&storage) as c_int);
    // SAFETY: the loop and its handles are freed only once closed, and `server`
    // outlives them. `name` has room for any address.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop)).inspect_err(|_| drop(Box::from_raw(event_loop)))?;
        (*event_loop).data = ptr::from_ref(server).cast_mut().cast();
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            assert_eq!(uv_signal_start(signal, Some(on_signal), number), 0);
            uv_unref(signal.cast());
        }
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        server.listener.set(Some(listener));
        let started = check(uv_tcp_bind(listener, name, 0))
            .and_then(|()| check(uv_listen(listener.cast(), 4096, Some(on_connection))))
            .and_then(|()| check(uv_tcp_getsockname(listener, name, &mut length)))
            .and_then(|()| say(format!("listening on {}", from_sockaddr(name).unwrap())));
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

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: the `Server` holds the listener only while it is open, so a second
    // signal does nothing. The timer lives until `on_close`.
    unsafe {
        if let Some(listener) = (*(*(*signal).loop_).data.cast::<Server>()).listener.take() {
            uv_close(listener.cast(), Some(on_close));
            let deadline = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init((*signal).loop_, deadline), 0);
            assert_eq!(uv_timer_start(deadline, Some(on_deadline), DRAIN_MS, 0), 0);
            uv_unref(deadline.cast());
        }
    }
}

unsafe extern "C" fn on_deadline(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it.
    unsafe { uv_stop((*timer).loop_) };
}

unsafe extern "C" fn on_walk(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: no close callback has run for `handle`. Only a connection's have `data`.
    unsafe {
        match (*handle).data.cast::<Connection>().as_ref() {
            Some(connection) => connection.close(),
            None if uv_is_closing(handle) == 0 => uv_close(handle, Some(on_close)),
            None => {}
        }
    }
}
