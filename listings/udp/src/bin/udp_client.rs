//! Sends one datagram and prints the reply: `udp_client ADDR MESSAGE`.
//!
//! It sends up to four times. The first wait is 500 ms, or `TIMEOUT_MS`, and each
//! later wait is twice the one before.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, CString, c_int, c_uint};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::{env, ptr, slice};

use libuv_sys2::{
    sockaddr, sockaddr_storage, uv_buf_t, uv_close, uv_err_name_r,
    uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_handle_t, uv_ip4_addr, uv_ip6_addr, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror_r,
    uv_timer_init, uv_timer_start, uv_timer_t, uv_udp_connect,
    uv_udp_flags_UV_UDP_PARTIAL as UV_UDP_PARTIAL, uv_udp_init, uv_udp_recv_start, uv_udp_t,
    uv_udp_try_send,
};

const BUFFER_BYTES: usize = 64 * 1024;
const ATTEMPTS: u32 = 4;

// ANCHOR: client
/// The loop's `data` points to this.
struct Client {
    socket: *mut uv_udp_t,
    timer: *mut uv_timer_t,
    message: Vec<u8>,
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    sent: Cell<u32>,
    first_wait_ms: u64,
    outcome: Cell<Option<io::Result<Vec<u8>>>>,
}
// ANCHOR_END: client

fn main() -> ExitCode {
    let (Some((address, message)), Some(first_wait_ms)) = (arguments(), timeout_ms()) else {
        let usage = "usage: [TIMEOUT_MS=500] udp_client ADDR MESSAGE, such as 127.0.0.1:7000 hi";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let failure = match ask(address, message, first_wait_ms).map(print) {
        Err(error) => format!("{address}: {error}"),
        Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(_) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "udp_client: {failure}");
    ExitCode::FAILURE
}

fn arguments() -> Option<(SocketAddr, Vec<u8>)> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [address, message] => Some((
            address.to_str()?.parse().ok()?,
            message.as_encoded_bytes().into(),
        )),
        _ => None,
    }
}

fn timeout_ms() -> Option<u64> {
    match env::var_os("TIMEOUT_MS") {
        None => Some(500),
        Some(text) => text.to_str()?.parse().ok().filter(|&ms| ms > 0),
    }
}

fn print(mut reply: Vec<u8>) -> io::Result<()> {
    if !reply.ends_with(b"\n") {
        reply.push(b'\n');
    }
    write_stdout(&reply)
}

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

fn ask(address: SocketAddr, message: Vec<u8>, first_wait_ms: u64) -> io::Result<Vec<u8>> {
    // SAFETY: each handle is freed by its close callback, and the loop once it is
    // closed. Every callback runs inside `uv_run`, while `client` is alive.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let client = Client {
            socket: Box::into_raw(Box::new(zeroed())),
            timer: Box::into_raw(Box::new(zeroed())),
            message,
            buffer: UnsafeCell::new([0; BUFFER_BYTES]),
            sent: Cell::new(0),
            first_wait_ms,
            outcome: Cell::new(None),
        };
        (*event_loop).data = ptr::from_ref(&client).cast_mut().cast();
        assert_eq!(uv_udp_init(event_loop, client.socket), 0);
        assert_eq!(uv_timer_init(event_loop, client.timer), 0);
        if let Err(error) = start(&client, address) {
            finish(&client, Err(error));
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        client
            .outcome
            .take()
            .expect("only `finish` lets the loop end")
    }
}

// ANCHOR: start
/// # Safety
/// The client's handles are open.
unsafe fn start(client: &Client, address: SocketAddr) -> io::Result<()> {
    let storage = to_sockaddr(address)?;
    // SAFETY: the caller vouches for the handles, and the kernel copies the address.
    unsafe {
        check(uv_udp_connect(client.socket, (&raw const storage).cast()))?;
        check(uv_udp_recv_start(
            client.socket,
            Some(on_alloc),
            Some(on_recv),
        ))?;
        attempt(client)
    }
}
// ANCHOR_END: start

// ANCHOR: attempt
/// Sends the message, and starts the wait for its reply.
///
/// # Safety
/// The client's handles are open.
unsafe fn attempt(client: &Client) -> io::Result<()> {
    let earlier = client.sent.replace(client.sent.get() + 1);
    let wait_ms = client.first_wait_ms.saturating_mul(1 << earlier);
    // SAFETY: the caller vouches for the handles, and `uv_udp_try_send` keeps no
    // pointer to the message.
    unsafe {
        match uv_udp_try_send(client.socket, &buf_of(&client.message), 1, ptr::null()) {
            UV_EAGAIN => {} // no room: the same as a datagram lost on the way
            status => check(status)?,
        }
        check(uv_timer_start(client.timer, Some(on_timeout), wait_ms, 0))
    }
}
// ANCHOR_END: attempt

// ANCHOR: on_timeout
unsafe extern "C" fn on_timeout(timer: *mut uv_timer_t) {
    // SAFETY: the `Client` outlives the loop. A timer that fires is open, so
    // `finish` has not run.
    unsafe {
        let client = &*(*(*timer).loop_).data.cast::<Client>();
        if client.sent.get() == ATTEMPTS {
            let message = format!("no reply after {ATTEMPTS} attempts");
            return finish(
                client,
                Err(io::Error::new(io::ErrorKind::TimedOut, message)),
            );
        }
        let _ = writeln!(io::stderr(), "udp_client: no reply yet, sending again");
        if let Err(error) = attempt(client) {
            finish(client, Err(error));
        }
    }
}
// ANCHOR_END: on_timeout

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Client` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let client = &*(*(*handle).loop_).data.cast::<Client>();
        (*buf).base = client.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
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
    // SAFETY: the `Client` outlives the loop, and the buffer holds `nread` bytes.
    // A socket that is receiving is open, so `finish` has not run.
    unsafe {
        let client = &*(*(*socket).loop_).data.cast::<Client>();
        let outcome = match nread {
            ..0 => Err(uv_error(nread as c_int)),
            0 if sender.is_null() => return,
            _ if flags & UV_UDP_PARTIAL as c_uint != 0 => {
                Err(io::Error::other("the reply is too long"))
            }
            _ => Ok(slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize).to_vec()),
        };
        finish(client, outcome);
    }
}
// ANCHOR_END: on_recv

// ANCHOR: finish
/// # Safety
/// The client's handles are open.
unsafe fn finish(client: &Client, outcome: io::Result<Vec<u8>>) {
    client.outcome.set(Some(outcome));
    // SAFETY: the caller vouches that neither is closing already.
    unsafe {
        uv_close(client.socket.cast(), Some(on_socket_close));
        uv_close(client.timer.cast(), Some(on_timer_close));
    }
}
// ANCHOR_END: finish

unsafe extern "C" fn on_socket_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_udp_t>()) });
}

unsafe extern "C" fn on_timer_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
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
