//! Sends MESSAGE to ADDR, half-closes, and prints the reply.
//!
//! Gives up when the connection takes 5 s to make, or the server is silent for
//! 5 s. `TIMEOUT_MS` in the environment changes that time.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::{CStr, CString, c_int};
use std::io::{self, ErrorKind, Write};
use std::mem::zeroed;
use std::net::SocketAddr;
use std::process::ExitCode;

use libuv_sys2::{
    sockaddr_storage, uv_buf_init, uv_buf_t, uv_close, uv_connect_t, uv_err_name_r,
    uv_errno_t_UV_EOF as UV_EOF, uv_handle_t, uv_ip4_addr, uv_ip6_addr, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_read_start, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_shutdown, uv_shutdown_t, uv_stream_t, uv_strerror_r, uv_tcp_connect, uv_tcp_init, uv_tcp_t,
    uv_timer_again, uv_timer_init, uv_timer_start, uv_timer_t, uv_update_time, uv_write,
    uv_write_t,
};

const DEFAULT_TIMEOUT_MS: u64 = 5_000;
const BUFFER_BYTES: usize = 64 * 1024;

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

// ANCHOR: client
/// Behind `data` of both handles. It outlives `uv_run`, and so every callback.
struct Client {
    socket: *mut uv_tcp_t,
    timer: *mut uv_timer_t,
    message: Vec<u8>,
    buffer: RefCell<Vec<u8>>,
    /// What has failed, if the timer fires now.
    waiting_to: Cell<&'static str>,
    /// Sending and receiving each count for one, until they end.
    directions_open: Cell<u8>,
    closed: Cell<bool>,
    needs_newline: Cell<bool>,
    failure: RefCell<Option<String>>,
}
// ANCHOR_END: client

// ANCHOR: ending
impl Client {
    /// Keeps the first failure. Later ones follow from it, or from closing.
    fn fail(&self, action: &str, error: io::Error) {
        if !self.closed.get() {
            let mut failure = self.failure.borrow_mut();
            failure.get_or_insert_with(|| format!("cannot {action}: {error}"));
        }
    }

    fn end_direction(&self) {
        if self.directions_open.replace(self.directions_open.get() - 1) == 1 {
            self.close();
        }
    }

    fn close(&self) {
        if !self.closed.replace(true) {
            // SAFETY: only this function closes the handles, and only once.
            unsafe {
                uv_close(self.socket.cast(), Some(on_close::<uv_tcp_t>));
                uv_close(self.timer.cast(), Some(on_close::<uv_timer_t>));
            }
        }
    }
}

unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the handle came from a `Box<T>`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}
// ANCHOR_END: ending

// ANCHOR: connect
fn connect(client: &Client, address: SocketAddr) -> io::Result<()> {
    let address = to_sockaddr(address)?;
    // SAFETY: the socket is open, and `connect(2)` copies the address. The
    // request is freed by `on_connect`, or here if that will never run.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
        let address = (&raw const address).cast();
        let status = uv_tcp_connect(request, client.socket, address, Some(on_connect));
        check(status).inspect_err(|_| drop(Box::from_raw(request)))
    }
}

unsafe extern "C" fn on_connect(request: *mut uv_connect_t, status: c_int) {
    // SAFETY: the socket outlives its requests, and its `data` is the `Client`.
    let client = unsafe { &*(*(*request).handle).data.cast::<Client>() };
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
    if let Err(error) = check(status) {
        client.fail("connect", error);
        return client.close();
    }
    client.waiting_to.set("read the reply");
    if let Err(error) = exchange(client) {
        client.fail("send", error);
        client.close();
    }
}
// ANCHOR_END: connect

// ANCHOR: timeout
unsafe extern "C" fn on_timeout(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to the `Client`, which outlives `uv_run`.
    let client = unsafe { &*(*timer).data.cast::<Client>() };
    client.fail(client.waiting_to.get(), ErrorKind::TimedOut.into());
    client.close();
}
// ANCHOR_END: timeout

// ANCHOR: exchange
fn exchange(client: &Client) -> io::Result<()> {
    let stream = client.socket.cast::<uv_stream_t>();
    let length = client.message.len().try_into().map_err(io::Error::other)?;
    // SAFETY: both handles are open. libuv only reads the message, which outlives
    // `uv_run`. Each request is freed by its callback, or here if it is refused.
    unsafe {
        check(uv_timer_again(client.timer))?;
        check(uv_read_start(stream, Some(on_alloc), Some(on_read)))?;

        let bytes = uv_buf_init(client.message.as_ptr().cast_mut().cast(), length);
        let write = Box::into_raw(Box::new(zeroed::<uv_write_t>()));
        check(uv_write(write, stream, &bytes, 1, Some(on_write)))
            .inspect_err(|_| drop(Box::from_raw(write)))?;

        let shutdown = Box::into_raw(Box::new(zeroed::<uv_shutdown_t>()));
        check(uv_shutdown(shutdown, stream, Some(on_shutdown)))
            .inspect_err(|_| drop(Box::from_raw(shutdown)))
    }
}
// ANCHOR_END: exchange

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: c_int) {
    // SAFETY: the socket outlives its requests, and its `data` is the `Client`.
    let client = unsafe { &*(*(*request).handle).data.cast::<Client>() };
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
    // Go on reading: the server may have said why it hung up.
    if let Err(error) = check(status) {
        client.fail("send", error);
    }
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, status: c_int) {
    // SAFETY: the socket outlives its requests, and its `data` is the `Client`.
    let client = unsafe { &*(*(*request).handle).data.cast::<Client>() };
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(request) });
    // "Not connected" follows a reset, which the write or the read reports.
    match check(status) {
        Err(error) if error.kind() != ErrorKind::NotConnected => client.fail("send", error),
        _ => {}
    }
    client.end_direction();
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _suggested: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` points to the `Client`. Nothing else touches its buffer
    // between this callback and `on_read`.
    unsafe {
        let client = &*(*handle).data.cast::<Client>();
        let base = client.buffer.borrow_mut().as_mut_ptr();
        *buf = uv_buf_init(base.cast(), BUFFER_BYTES as u32);
    }
}

// ANCHOR: read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, _buf: *const uv_buf_t) {
    // SAFETY: `data` points to the `Client`, which outlives `uv_run`.
    let client = unsafe { &*(*stream).data.cast::<Client>() };
    if nread > 0 {
        print(client, &client.buffer.borrow()[..nread as usize]);
        // SAFETY: no close callback can have run since this callback began.
        // A timer that `print` has just closed refuses to start.
        unsafe {
            uv_update_time((*stream).loop_);
            uv_timer_again(client.timer);
        }
    } else if nread == UV_EOF as isize {
        client.waiting_to.set("send");
        client.end_direction();
    } else if nread < 0 {
        client.fail("read the reply", uv_error(nread as c_int));
        client.close();
    }
}
// ANCHOR_END: read

fn print(client: &Client, bytes: &[u8]) {
    client.needs_newline.set(!bytes.ends_with(b"\n"));
    if let Err(error) = write_stdout(bytes) {
        if error.kind() != ErrorKind::BrokenPipe {
            client.fail("print the reply", error);
        }
        client.close();
    }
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

fn run(address: SocketAddr, message: Vec<u8>, timeout_ms: u64) -> Result<(), String> {
    // SAFETY: the loop stays at its heap address until it is closed, `on_close`
    // frees the handles, and `client` is neither moved nor dropped while they live.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        check(uv_loop_init(event_loop))
            .inspect_err(|_| drop(Box::from_raw(event_loop)))
            .map_err(|error| format!("cannot make a loop: {error}"))?;
        // ANCHOR: run
        let client = Client {
            socket: Box::into_raw(Box::new(zeroed::<uv_tcp_t>())),
            timer: Box::into_raw(Box::new(zeroed::<uv_timer_t>())),
            message,
            buffer: RefCell::new(vec![0; BUFFER_BYTES]),
            waiting_to: Cell::new("connect"),
            directions_open: Cell::new(2),
            closed: Cell::new(false),
            needs_newline: Cell::new(false),
            failure: RefCell::new(None),
        };
        assert_eq!(uv_tcp_init(event_loop, client.socket), 0);
        assert_eq!(uv_timer_init(event_loop, client.timer), 0);
        (*client.socket).data = (&raw const client).cast_mut().cast();
        (*client.timer).data = (*client.socket).data;

        let status = uv_timer_start(client.timer, Some(on_timeout), timeout_ms, timeout_ms);
        assert_eq!(status, 0);
        if let Err(error) = connect(&client, address) {
            client.fail("connect", error);
            client.close();
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: run
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        if client.needs_newline.get() {
            let _ = write_stdout(b"\n");
        }
        client.failure.take().map_or(Ok(()), Err)
    }
}

fn arguments() -> Result<(SocketAddr, Vec<u8>, u64), String> {
    let [address, message] = &env::args_os().skip(1).collect::<Vec<_>>()[..] else {
        return Err("usage: tcp_client ADDR MESSAGE".into());
    };
    let address = address.to_string_lossy().parse().map_err(|_| {
        format!("tcp_client: {address:?}: not an address such as 127.0.0.1:7000 or [::1]:7000")
    })?;
    let timeout_ms = env::var_os("TIMEOUT_MS").unwrap_or(DEFAULT_TIMEOUT_MS.to_string().into());
    let Ok(timeout_ms @ 1..) = timeout_ms.to_string_lossy().parse() else {
        return Err("tcp_client: TIMEOUT_MS must be a whole number above 0".into());
    };
    Ok((address, message.as_encoded_bytes().into(), timeout_ms))
}

fn main() -> ExitCode {
    let (complaint, code) = match arguments() {
        Err(complaint) => (complaint, 2),
        Ok((address, message, timeout_ms)) => match run(address, message, timeout_ms) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(failure) => (format!("tcp_client: {address}: {failure}"), 1),
        },
    };
    let _ = writeln!(io::stderr(), "{complaint}");
    ExitCode::from(code)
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
