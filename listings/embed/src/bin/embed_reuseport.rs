//! Tells each client which loop accepted it: `embed_reuseport [ADDR]`.
//!
//! It runs one loop for each core, or as many as the variable `LOOPS` says.
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.
//!
//! Linux only: macOS and Windows refuse `UV_TCP_REUSEPORT`.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, c_int, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, OnceLock};
use std::{env, ptr, thread};

use libuv_sys2::{
    sockaddr_in, sockaddr_storage, uv_accept, uv_buf_t, uv_close, uv_err_name_r,
    uv_errno_t_UV_EMFILE as UV_EMFILE, uv_fileno, uv_handle_t,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_ip4_addr, uv_ip6_addr, uv_is_closing, uv_listen,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init, uv_signal_start, uv_signal_t,
    uv_stop, uv_stream_t, uv_strerror_r, uv_tcp_bind,
    uv_tcp_flags_UV_TCP_REUSEPORT as UV_TCP_REUSEPORT, uv_tcp_getsockname, uv_tcp_init, uv_tcp_t,
    uv_timer_init, uv_timer_start, uv_timer_t, uv_try_write, uv_unref, uv_walk,
};

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

const BUFFER_BYTES: usize = 4096;
const DRAIN_MS: u64 = 2000;
const MAX_LOOPS: usize = 256;

/// What the connections of one loop share. That loop's `data` points to it.
struct Server {
    greeting: String,
    /// How many loops the process has.
    loops: usize,
    /// Whatever clients send lands here, and is dropped.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// The listening handle, until the first signal closes it.
    listener: Cell<Option<*mut uv_tcp_t>>,
}

fn main() -> ExitCode {
    let (Some(address), Some(loops)) = (address_argument(), loop_count()) else {
        let usage = "embed_reuseport [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "usage: [LOOPS=1..{MAX_LOOPS}] {usage}");
        return ExitCode::from(2);
    };
    mask_signals(libc::SIG_UNBLOCK); // a mask is inherited
    wait_for_output();
    let result = serve_on_threads(address, loops);
    mask_signals(libc::SIG_UNBLOCK);
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            let message = format!("cannot listen on {address}: {error}");
            let _ = writeln!(io::stderr(), "embed_reuseport: {message}");
            ExitCode::FAILURE
        }
    }
}

fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}

fn loop_count() -> Option<usize> {
    let Some(text) = env::var_os("LOOPS") else {
        return Some(thread::available_parallelism().map_or(1, |cores| cores.get().min(MAX_LOOPS)));
    };
    let count = text.to_str()?.parse().ok()?;
    (1..=MAX_LOOPS).contains(&count).then_some(count)
}

/// Waits until standard output has room for a line. Once we watch the signals,
/// they can no longer end a write that is blocked.
fn wait_for_output() {
    let mut output = libc::pollfd {
        fd: libc::STDOUT_FILENO,
        events: libc::POLLOUT,
        revents: 0,
    };
    // SAFETY: the list has one entry.
    unsafe { libc::poll(&mut output, 1, -1) };
}

/// Blocks or unblocks the signals that stop us, for this thread and those that it starts.
fn mask_signals(how: c_int) {
    // SAFETY: `sigemptyset` initialises the set, and no call keeps a pointer to it.
    unsafe {
        let mut set = zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGINT);
        libc::sigaddset(&mut set, libc::SIGTERM);
        libc::pthread_sigmask(how, &set, ptr::null_mut());
    }
}

// ANCHOR: threads
fn serve_on_threads(mut address: SocketAddr, loops: usize) -> io::Result<()> {
    mask_signals(libc::SIG_BLOCK);
    let mut threads = Vec::new();
    let mut start_all = || {
        // An early return drops these, which tells the waiting threads to give up.
        let mut waiting = Vec::new();
        for number in 0..loops {
            let ready = Arc::new(OnceLock::new());
            let report = Arc::clone(&ready);
            let (go, permission) = mpsc::channel();
            let body = move || serve(number, loops, address, &report, permission);
            threads.push(thread::Builder::new().spawn(body)?);
            address = match ready.wait() {
                Ok(address) => *address,
                Err(error) => return Err(io::Error::new(error.kind(), error.to_string())),
            };
            waiting.push(go);
        }
        mask_signals(libc::SIG_UNBLOCK);
        writeln!(io::stdout(), "listening on {address}")
            .map_err(|error| io::Error::other(format!("standard output: {error}")))?;
        waiting
            .iter()
            .try_for_each(|go| go.send(()).map_err(io::Error::other))
    };
    let result = start_all();
    for thread in threads {
        thread.join().expect("a loop's thread panicked");
    }
    result
}
// ANCHOR_END: threads

/// Makes a loop, reports to `ready`, and runs the loop if `go` says so.
fn serve(
    number: usize,
    loops: usize,
    address: SocketAddr,
    ready: &OnceLock<io::Result<SocketAddr>>,
    go: Receiver<()>,
) {
    let server = Server {
        greeting: format!("loop {number}\n"),
        loops,
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        listener: Cell::new(None),
    };
    // SAFETY: the loop never leaves this thread and is freed only once closed.
    // `server` outlives it.
    unsafe {
        // ANCHOR: serve
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            let _ = ready.set(Err(error));
            return;
        }
        (*event_loop).data = ptr::from_ref(&server).cast_mut().cast();

        let _ = ready.set(start(event_loop, &server, address));
        if go.recv().is_ok() {
            uv_run(event_loop, UV_RUN_DEFAULT);
        }

        uv_walk(event_loop, Some(on_walk), ptr::null_mut());
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        // ANCHOR_END: serve
    }
}

/// Watches for signals, and listens.
///
/// # Safety
/// The loop is initialised, and its `data` points to `server`.
unsafe fn start(
    event_loop: *mut uv_loop_t,
    server: &Server,
    address: SocketAddr,
) -> io::Result<SocketAddr> {
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        server.listener.set(Some(listener));
        let address = listen(listener, address)?;
        if !leaves_room(listener, server.loops) {
            return Err(uv_error(UV_EMFILE));
        }
        Ok(address)
    }
}

/// Whether every loop can still accept while `socket` is open. A new descriptor
/// gets the lowest free number, so it is enough to keep the highest ones free.
///
/// # Safety
/// `socket` is initialised.
unsafe fn leaves_room(socket: *mut uv_tcp_t, loops: usize) -> bool {
    // SAFETY: the caller vouches for the handle, and neither call keeps a pointer.
    unsafe {
        let (mut descriptor, mut limit) = (0, zeroed());
        uv_fileno(socket.cast(), &mut descriptor) == 0
            && libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0
            && ((descriptor as usize + loops) as libc::rlim_t) < limit.rlim_cur
    }
}

// ANCHOR: listen
/// Listens on a shared `address`, and returns it with the port that the system chose.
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
        check(uv_tcp_bind(listener, name, UV_TCP_REUSEPORT))?;
        let backlog = 4096; // The system may lower it.
        check(uv_listen(listener.cast(), backlog, Some(on_connection)))?;
        check(uv_tcp_getsockname(listener, name, &mut length))?;
        (*name.cast::<sockaddr_in>()).sin_port
    };
    address.set_port(u16::from_be(port));
    Ok(address)
}
// ANCHOR_END: listen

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

unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    if status < 0 {
        let _ = writeln!(io::stderr(), "embed_reuseport: {}", uv_error(status));
        return;
    }
    // SAFETY: the `Server` outlives the loop, and the new handle stays at its heap
    // address until `on_close`. `uv_try_write` keeps no pointer to the bytes.
    unsafe {
        let server = &*(*(*listener).loop_).data.cast::<Server>();
        let greeting = buf_of(server.greeting.as_bytes());
        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, client), 0);
        // A new socket has room for one short line, so anything less is a failure.
        if uv_accept(listener, client.cast()) < 0
            || !leaves_room(client, server.loops)
            || uv_try_write(client.cast(), &greeting, 1) != greeting.len as c_int
            || uv_read_start(client.cast(), Some(on_alloc), Some(on_read)) < 0
        {
            close(client.cast());
        }
    }
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let server = &*(*(*handle).loop_).data.cast::<Server>();
        (*buf).base = server.buffer.get().cast();
        (*buf).len = BUFFER_BYTES;
    }
}

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, _: *const uv_buf_t) {
    if nread < 0 {
        // SAFETY: a stream that is reading is open.
        unsafe { close(stream.cast()) };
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
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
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
