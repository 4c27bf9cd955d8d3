//! Accepts connections and hands them to two worker processes in turn:
//! `process_workers [ADDR]`. A worker greets its client, and then echoes.
//!
//! On SIGINT or SIGTERM it stops listening, and the workers give their clients two
//! seconds to finish. A worker that is late is killed, as all are on a second signal.
//!
//! Unix only: it passes descriptors over a Unix socket, and stops its workers with signals.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::VecDeque;
use std::ffi::{CStr, CString, c_int, c_void};
use std::fmt::Display;
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::ffi::OsStringExt;
use std::process::ExitCode;
use std::{env, ptr, slice};

use libuv_sys2::{
    sockaddr_in, sockaddr_storage, uv_accept, uv_buf_t, uv_close, uv_err_name_r,
    uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_errno_t_UV_EOF as UV_EOF, uv_guess_handle, uv_handle_t,
    uv_handle_type_UV_NAMED_PIPE as UV_NAMED_PIPE, uv_handle_type_UV_PROCESS as UV_PROCESS,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_ip4_addr, uv_ip6_addr, uv_is_active, uv_is_closing,
    uv_listen, uv_loop_close, uv_loop_init, uv_loop_t, uv_pipe_init, uv_pipe_open,
    uv_pipe_pending_count, uv_pipe_pending_type, uv_pipe_t, uv_process_flags, uv_process_kill,
    uv_process_options_t, uv_process_t, uv_read_start, uv_read_stop, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown, uv_shutdown_t, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_spawn, uv_stdio_container_t, uv_stdio_flags,
    uv_stdio_flags_UV_CREATE_PIPE as UV_CREATE_PIPE, uv_stdio_flags_UV_INHERIT_FD as UV_INHERIT_FD,
    uv_stdio_flags_UV_READABLE_PIPE as UV_READABLE_PIPE,
    uv_stdio_flags_UV_WRITABLE_PIPE as UV_WRITABLE_PIPE, uv_stop, uv_stream_t, uv_strerror_r,
    uv_tcp_bind, uv_tcp_getsockname, uv_tcp_init, uv_tcp_nodelay, uv_tcp_t, uv_timer_init,
    uv_timer_start, uv_timer_t, uv_try_write, uv_unref, uv_walk, uv_write, uv_write_t, uv_write2,
};

const BUFFER_BYTES: usize = 64 * 1024;
const DRAIN_MS: u64 = 2000;
/// How much longer than that the parent waits for a worker.
const GRACE_MS: u64 = 1000;
const WORKERS: usize = 2;

/// The parent's state. Its loop's `data` points to it.
#[derive(Default)]
struct Parent {
    /// The listening handle, until `stop` closes it.
    listener: Cell<Option<*mut uv_tcp_t>>,
    /// The open pipes to the workers, with the next to be used in front.
    channels: RefCell<VecDeque<*mut uv_pipe_t>>,
    signalled: Cell<bool>,
    failed: Cell<bool>,
}

/// A worker's state. Its loop's `data` points to it.
struct Worker {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    greeting: String,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let address = match &arguments[..] {
        [flag, name] if flag == "--worker" => return worker_main(name.display()),
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str().and_then(|text| text.parse().ok()),
        _ => None,
    };
    let Some(address) = address else {
        let usage = "usage: process_workers [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    for number in [libc::SIGCHLD, libc::SIGINT, libc::SIGTERM] {
        unblock(number);
    }
    // Wait for room for the first line now, while a signal can still end us.
    is_ready(1, libc::POLLOUT, -1);
    let parent = Parent::default();
    match serve(&parent, address) {
        Ok(()) => ExitCode::from(u8::from(parent.failed.get())),
        Err(error) => {
            complain(format!("cannot serve on {address}: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn serve(parent: &Parent, address: SocketAddr) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `parent` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(parent).cast_mut().cast();

        let started = start(event_loop, parent, address);
        if started.is_err() {
            stop(parent);
        }
        uv_run(event_loop, UV_RUN_DEFAULT);

        // Every worker has exited, and only unreferenced handles are left.
        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started
    }
}

/// Watches for signals, listens, starts the workers, and says where it listens.
///
/// # Safety
/// The loop is initialised, and its `data` points to `parent`.
unsafe fn start(
    event_loop: *mut uv_loop_t,
    parent: &Parent,
    address: SocketAddr,
) -> io::Result<()> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    let address = unsafe {
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        parent.listener.set(Some(listener));
        listen(listener, address)?
    };
    // ANCHOR: start_workers
    let program = CString::new(env::current_exe()?.into_os_string().into_vec())?;
    for number in 1..=WORKERS {
        let name = CString::new(number.to_string())?;
        let command = [program.clone(), c"--worker".into(), name];
        // SAFETY: the pipe stays at its heap address until `on_close` frees it.
        unsafe {
            let channel = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
            assert_eq!(uv_pipe_init(event_loop, channel, 1), 0);
            let stdin = piped(channel, UV_READABLE_PIPE | UV_WRITABLE_PIPE);
            spawn(event_loop, &command, [stdin, inherit(1), inherit(2)], 0)?;
            parent.channels.borrow_mut().push_back(channel);
        }
    }
    // ANCHOR_END: start_workers
    writeln!(io::stdout(), "listening on {address}")?;
    io::stdout().flush()
}

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    if status < 0 {
        return warn(uv_error(status));
    }
    // SAFETY: the `Parent` outlives the loop, and its channels are open while it
    // listens. The new handle stays at its heap address until `on_close`.
    unsafe {
        let parent = &*(*(*listener).loop_).data.cast::<Parent>();
        let channel = parent.channels.borrow()[0];
        parent.channels.borrow_mut().rotate_left(1);

        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, client), 0);
        if uv_accept(listener, client.cast()) < 0 || pass(channel.cast(), client.cast()) < 0 {
            close(client.cast());
        }
    }
}
// ANCHOR_END: on_connection

// ANCHOR: pass
/// # Safety
/// Both handles are open. If this returns 0, only `on_passed` may close `client`.
unsafe fn pass(channel: *mut uv_stream_t, client: *mut uv_stream_t) -> c_int {
    // SAFETY: the byte is static. The request lives until `on_passed`, or is
    // freed here when no callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        (*request).data = client.cast();
        let status = uv_write2(request, channel, &buf_of(b"."), 1, client, Some(on_passed));
        if status < 0 {
            drop(Box::from_raw(request));
        }
        status
    }
}

unsafe extern "C" fn on_passed(request: *mut uv_write_t, status: c_int) {
    if status < 0 {
        warn(format!("cannot pass a connection: {}", uv_error(status)));
    }
    // SAFETY: the box came from `pass`, and nothing else closes the client.
    unsafe {
        close((*request).data.cast());
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: pass

// ANCHOR: stop
/// Stops listening and ends the channels, which tells the workers to finish.
fn stop(parent: &Parent) {
    let Some(listener) = parent.listener.take() else {
        return;
    };
    // SAFETY: the `Parent` holds each handle only while it is open. The timer
    // stays at its heap address until `on_close` frees it.
    unsafe {
        close(listener.cast());
        for channel in parent.channels.take() {
            if finish(channel.cast()).is_err() {
                close(channel.cast());
            }
        }
        let deadline = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init((*listener).loop_, deadline), 0);
        let limit_ms = DRAIN_MS + GRACE_MS;
        assert_eq!(uv_timer_start(deadline, Some(on_late), limit_ms, 0), 0);
        uv_unref(deadline.cast());
    }
}
// ANCHOR_END: stop

unsafe extern "C" fn on_late(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it.
    unsafe { uv_walk((*timer).loop_, Some(kill_worker), ptr::null_mut()) };
}

unsafe extern "C" fn on_exit(process: *mut uv_process_t, status: i64, signal: c_int) {
    // SAFETY: the `Parent` outlives the loop, and the handle is open until now.
    let parent = unsafe {
        close(process.cast());
        &*(*(*process).loop_).data.cast::<Parent>()
    };
    let as_asked = match signal {
        0 => status == 0 && parent.listener.get().is_none(),
        // These kill only a worker that is still starting, and so has no clients.
        _ => matches!(signal, libc::SIGINT | libc::SIGTERM),
    };
    if !as_asked {
        warn(format!("a worker ended: status {status}, signal {signal}"));
        parent.failed.set(true);
    }
    stop(parent);
}

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: the `Parent` outlives the loop, and the loop its handles.
    unsafe {
        let parent = &*(*(*signal).loop_).data.cast::<Parent>();
        match parent.signalled.replace(true) {
            false => stop(parent),
            true => uv_walk((*signal).loop_, Some(kill_worker), ptr::null_mut()),
        }
    }
}

unsafe extern "C" fn kill_worker(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `type_` proves the cast, and an active process has a pid of its own.
    unsafe {
        if (*handle).type_ == UV_PROCESS && uv_is_active(handle) != 0 {
            uv_process_kill(handle.cast(), libc::SIGKILL);
        }
    }
}

/// Leaves it to the parent to answer a signal that is sent to the whole service.
fn ignore_ending_signals() {
    for number in [libc::SIGHUP, libc::SIGINT, libc::SIGTERM] {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(number, libc::SIG_IGN) };
    }
}

fn worker_main(name: impl Display) -> ExitCode {
    ignore_ending_signals();
    let worker = Worker {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        greeting: format!("worker {name}\n"),
    };
    match work(&worker) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format!("worker {name}: {error}"));
            ExitCode::FAILURE
        }
    }
}

fn work(worker: &Worker) -> io::Result<()> {
    // SAFETY: the loop is freed only once closed, and `worker` outlives it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        (*event_loop).data = ptr::from_ref(worker).cast_mut().cast();

        let started = open_channel(event_loop);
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

// ANCHOR: open_channel
/// # Safety
/// The loop is initialised, and its `data` points to a `Worker`.
unsafe fn open_channel(event_loop: *mut uv_loop_t) -> io::Result<()> {
    // SAFETY: the pipe stays at its heap address until `on_close` frees it.
    unsafe {
        if uv_guess_handle(0) != UV_NAMED_PIPE {
            return Err(io::Error::other("standard input is not a channel"));
        }
        let channel = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, channel, 1), 0);
        check(uv_pipe_open(channel, 0))?;
        check(uv_read_start(
            channel.cast(),
            Some(on_alloc),
            Some(on_channel),
        ))
    }
}
// ANCHOR_END: open_channel

// ANCHOR: on_channel
unsafe extern "C" fn on_channel(channel: *mut uv_stream_t, nread: isize, _: *const uv_buf_t) {
    // SAFETY: a pipe that is reading is open, and the `Worker` outlives the loop.
    // Each new handle stays at its heap address until `on_close` frees it.
    unsafe {
        let event_loop = (*channel).loop_;
        let worker = &*(*event_loop).data.cast::<Worker>();
        while uv_pipe_pending_count(channel.cast()) > 0 {
            let is_tcp = uv_pipe_pending_type(channel.cast()) == UV_TCP;
            let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
            assert_eq!(uv_tcp_init(event_loop, client), 0);
            // `on_write` starts reading once the greeting has gone.
            if uv_accept(channel, client.cast()) < 0
                || !is_tcp
                || uv_tcp_nodelay(client, 1) < 0
                || queue(client.cast(), worker.greeting.clone().into()).is_err()
            {
                close(client.cast());
            }
        }
        if nread < 0 {
            close(channel.cast());
            let deadline = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, deadline), 0);
            assert_eq!(uv_timer_start(deadline, Some(on_deadline), DRAIN_MS, 0), 0);
            uv_unref(deadline.cast());
        }
    }
}
// ANCHOR_END: on_channel

unsafe extern "C" fn on_deadline(timer: *mut uv_timer_t) {
    // SAFETY: a handle's loop outlives it.
    unsafe { uv_stop((*timer).loop_) };
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Worker` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let worker = &*(*(*handle).loop_).data.cast::<Worker>();
        (*buf).base = worker.buffer.get().cast();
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
            UV_TCP => drop(Box::from_raw(handle.cast::<uv_tcp_t>())),
            UV_NAMED_PIPE => drop(Box::from_raw(handle.cast::<uv_pipe_t>())),
            UV_PROCESS => drop(Box::from_raw(handle.cast::<uv_process_t>())),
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

/// Drops the message if standard error is full, since a blocked loop hears no signal.
fn warn(message: impl Display) {
    if is_ready(2, libc::POLLOUT, 0) {
        complain(message);
    }
}

fn complain(message: impl Display) {
    let _ = writeln!(io::stderr(), "process_workers: {message}");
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
