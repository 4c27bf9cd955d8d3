//! Sends every datagram back to its sender: `udp_echo_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops receiving, and gives queued replies two seconds to leave.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, c_int, c_uint, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{Ipv4Addr, SocketAddr};
use std::process::ExitCode;
use std::{env, ptr, slice};

use libuv_sys2::{
    sockaddr, sockaddr_in, sockaddr_storage, uv_buf_t, uv_close, uv_err_name_r, uv_handle_t,
    uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TIMER as UV_TIMER,
    uv_handle_type_UV_UDP as UV_UDP, uv_ip4_addr, uv_ip6_addr, uv_is_closing, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_stop, uv_strerror_r, uv_timer_init, uv_timer_start,
    uv_timer_t, uv_udp_bind, uv_udp_flags_UV_UDP_PARTIAL as UV_UDP_PARTIAL,
    uv_udp_get_send_queue_count, uv_udp_getsockname, uv_udp_init, uv_udp_recv_start,
    uv_udp_recv_stop, uv_udp_send, uv_udp_send_t, uv_udp_t, uv_unref, uv_walk,
};

const BUFFER_BYTES: usize = 64 * 1024;
const MAX_QUEUED_REPLIES: usize = 128;
const DRAIN_MS: u64 = 2000;

/// The loop's `data` points to this.
struct Server {
    /// Every datagram lands here, and is copied before the next one.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// The socket, until the first signal stops it.
    socket: Cell<Option<*mut uv_udp_t>>,
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let server = &*(*(*handle).loop_).data.cast::<Server>();
        (*buf).base = server.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        let usage = "usage: udp_echo_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let Err(error) = serve(address) else {
        return ExitCode::SUCCESS;
    };
    let message = format!("cannot listen on {address}: {error}");
    let _ = writeln!(io::stderr(), "udp_echo_server: {message}");
    ExitCode::FAILURE
}

fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}

fn serve(address: SocketAddr) -> io::Result<()> {
    let server = Box::new(Server {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        socket: Cell::new(None),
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

/// Watches for signals, starts to receive, and says where.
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
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, socket), 0);
        server.socket.set(Some(socket));
        listen(socket, address)?
    };
    writeln!(io::stdout(), "listening on {address}")
        .and_then(|()| io::stdout().flush())
        .map_err(|error| io::Error::other(format!("standard output: {error}")))
}

// ANCHOR: listen
/// Receives on `address`, and returns it with the port that the system chose.
///
/// # Safety
/// `socket` is initialised and not closing.
unsafe fn listen(socket: *mut uv_udp_t, mut address: SocketAddr) -> io::Result<SocketAddr> {
    let mut storage = to_sockaddr(address)?;
    let mut length = size_of_val(&storage) as c_int;
    let name = (&raw mut storage).cast();
    // SAFETY: `name` has room for any address, and both families keep the port
    // at the same offset.
    let port = unsafe {
        check(uv_udp_bind(socket, name, 0))?;
        check(uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv)))?;
        check(uv_udp_getsockname(socket, name, &mut length))?;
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

// ANCHOR: on_recv
unsafe extern "C" fn on_recv(
    socket: *mut uv_udp_t,
    nread: isize,
    buf: *const uv_buf_t,
    sender: *const sockaddr,
    flags: c_uint,
) {
    if nread < 0 {
        // An error costs at most one datagram, but on Windows it stops the receiving.
        // SAFETY: the socket is open. If it is still receiving, this changes nothing.
        unsafe { uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv)) };
        return;
    }
    if sender.is_null() {
        return; // nothing to read, which is not an empty datagram
    }
    // SAFETY: a socket that is receiving is open. The `nread` bytes in the buffer
    // and the sender's address are valid until this returns.
    unsafe {
        let truncated = flags & UV_UDP_PARTIAL as c_uint != 0;
        if truncated || uv_udp_get_send_queue_count(socket) >= MAX_QUEUED_REPLIES {
            return;
        }
        let bytes = slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize);
        send(socket, bytes.to_vec(), sender);
    }
}
// ANCHOR_END: on_recv

// ANCHOR: send
/// # Safety
/// `socket` is open, and `to` points to an address.
unsafe fn send(socket: *mut uv_udp_t, bytes: Vec<u8>, to: *const sockaddr) {
    // SAFETY: the request and its bytes live until `on_send`, or are freed here
    // when no callback will come. libuv copies the address.
    unsafe {
        let bytes = Box::into_raw(Box::new(bytes));
        let request = Box::into_raw(Box::new(zeroed::<uv_udp_send_t>()));
        (*request).data = bytes.cast();
        let status = uv_udp_send(request, socket, &buf_of(&*bytes), 1, to, Some(on_send));
        if status < 0 {
            drop(Box::from_raw(bytes));
            drop(Box::from_raw(request));
        }
    }
}

unsafe extern "C" fn on_send(request: *mut uv_udp_send_t, _: c_int) {
    // SAFETY: both boxes came from `send`, and libuv is done with them.
    unsafe {
        drop(Box::from_raw((*request).data.cast::<Vec<u8>>()));
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: send

unsafe extern "C" fn on_signal(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: the `Server` outlives the loop, and holds the socket only while
    // it is open. The timer stays at its heap address until `on_close` frees it.
    unsafe {
        let event_loop = (*signal).loop_;
        let server = &*(*event_loop).data.cast::<Server>();
        let Some(socket) = server.socket.take() else {
            return; // one Ctrl-C can arrive twice
        };
        assert_eq!(uv_udp_recv_stop(socket), 0);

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
            UV_UDP => drop(Box::from_raw(handle.cast::<uv_udp_t>())),
            UV_SIGNAL => drop(Box::from_raw(handle.cast::<uv_signal_t>())),
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            other => unreachable!("this program makes no handle of type {other}"),
        }
    }
}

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

/// Describes `bytes` for a send, which never changes them.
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
