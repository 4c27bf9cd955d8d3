//! Sends MESSAGE to ADDR, half-closes, and prints the reply.
//!
//! Gives up when the connection takes 5 s to make, or the server is silent for
//! 5 s. `TIMEOUT_MS` in the environment changes that time.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::c_int;
use std::io::{self, ErrorKind};
use std::mem::zeroed;
use std::net::SocketAddr;
use std::process::ExitCode;

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_connect_t, uv_errno_t_UV_EOF as UV_EOF, uv_handle_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_shutdown, uv_shutdown_t, uv_stream_t,
    uv_tcp_connect, uv_tcp_init, uv_tcp_t, uv_timer_again, uv_timer_init, uv_timer_start,
    uv_timer_t, uv_update_time, uv_write, uv_write_t,
};
use support::{buf_of, check, complain, print, to_sockaddr, uv_error};

const BUFFER_BYTES: usize = 64 * 1024;

// ANCHOR: client
/// Behind `data` of both handles. It outlives `uv_run`, and so every callback.
#[derive(Default)]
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

    fn give_up(&self, action: &str, error: io::Error) {
        self.fail(action, error);
        self.close();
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
unsafe extern "C" fn on_connect(request: *mut uv_connect_t, status: c_int) {
    // SAFETY: libuv is done with the boxed request. Its socket's `data` is the `Client`.
    let client = unsafe { &*(*Box::from_raw(request).handle).data.cast::<Client>() };
    if let Err(error) = check(status) {
        return client.give_up("connect", error);
    }
    client.waiting_to.set("read the reply");
    if let Err(error) = exchange(client) {
        client.give_up("send", error);
    }
}
// ANCHOR_END: connect

unsafe extern "C" fn on_timeout(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to the `Client`, which outlives `uv_run`.
    let client = unsafe { &*(*timer).data.cast::<Client>() };
    client.give_up(client.waiting_to.get(), ErrorKind::TimedOut.into());
}

// ANCHOR: exchange
fn exchange(client: &Client) -> io::Result<()> {
    let stream = client.socket.cast::<uv_stream_t>();
    // SAFETY: both handles are open. libuv only reads the message, which outlives
    // `uv_run`. Each request is freed by its callback, or here if it is refused.
    unsafe {
        check(uv_timer_again(client.timer))?;
        check(uv_read_start(stream, Some(on_alloc), Some(on_read)))?;

        let bytes = buf_of(&client.message);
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
    // SAFETY: libuv is done with the boxed request. Its socket's `data` is the `Client`.
    let client = unsafe { &*(*Box::from_raw(request).handle).data.cast::<Client>() };
    // Go on reading: the server may have said why it hung up.
    if let Err(error) = check(status) {
        client.fail("send", error);
    }
}

unsafe extern "C" fn on_shutdown(request: *mut uv_shutdown_t, status: c_int) {
    // SAFETY: libuv is done with the boxed request. Its socket's `data` is the `Client`.
    let client = unsafe { &*(*Box::from_raw(request).handle).data.cast::<Client>() };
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

unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, _buf: *const uv_buf_t) {
    // SAFETY: `data` points to the `Client`, which outlives `uv_run`.
    let client = unsafe { &*(*stream).data.cast::<Client>() };
    if nread > 0 {
        let bytes = &client.buffer.borrow()[..nread as usize];
        client.needs_newline.set(!bytes.ends_with(b"\n"));
        match print(bytes) {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => return client.close(),
            Err(error) => return client.give_up("print the reply", error),
            Ok(()) => {}
        }
        // SAFETY: both handles are open while the stream is reading.
        unsafe {
            uv_update_time((*stream).loop_);
            uv_timer_again(client.timer);
        }
    } else if nread == UV_EOF as isize {
        client.waiting_to.set("send");
        client.end_direction();
    } else if nread < 0 {
        client.give_up("read the reply", uv_error(nread as c_int));
    }
}

fn run(address: SocketAddr, message: Vec<u8>, timeout_ms: u64) -> Result<(), String> {
    let address = to_sockaddr(address).map_err(|error| format!("cannot connect: {error}"))?;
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
            ..Client::default()
        };
        assert_eq!(uv_tcp_init(event_loop, client.socket), 0);
        assert_eq!(uv_timer_init(event_loop, client.timer), 0);
        (*client.socket).data = (&raw const client).cast_mut().cast();
        (*client.timer).data = (*client.socket).data;

        let status = uv_timer_start(client.timer, Some(on_timeout), timeout_ms, timeout_ms);
        assert_eq!(status, 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
        let name = (&raw const address).cast();
        let status = uv_tcp_connect(request, client.socket, name, Some(on_connect));
        if let Err(error) = check(status) {
            drop(Box::from_raw(request)); // no callback will come
            client.give_up("connect", error);
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: run
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        if client.needs_newline.get() {
            let _ = print(b"\n");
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
    let timeout_ms = env::var_os("TIMEOUT_MS").unwrap_or("5000".into());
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
    complain(complaint);
    ExitCode::from(code)
}
