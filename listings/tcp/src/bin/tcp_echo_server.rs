//! Sends every client its own bytes back: `tcp_echo_server [ADDR]`.
//!
//! On SIGINT or SIGTERM it stops listening, and gives its clients two seconds to finish.

use std::cell::{Cell, UnsafeCell};
use std::ffi::{c_int, c_void};
use std::mem::zeroed;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::{io, ptr, slice};

use libuv_sys2::{
    uv_accept, uv_buf_t, uv_close, uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_errno_t_UV_EOF as UV_EOF,
    uv_handle_t, uv_handle_type_UV_SIGNAL as UV_SIGNAL, uv_handle_type_UV_TCP as UV_TCP,
    uv_handle_type_UV_TIMER as UV_TIMER, uv_is_closing, uv_listen, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_read_start, uv_read_stop, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_shutdown, uv_shutdown_t, uv_signal_init, uv_signal_start, uv_signal_t, uv_stop, uv_stream_t,
    uv_tcp_bind, uv_tcp_getsockname, uv_tcp_init, uv_tcp_keepalive, uv_tcp_nodelay, uv_tcp_t,
    uv_timer_init, uv_timer_start, uv_timer_t, uv_try_write, uv_unref, uv_walk, uv_write,
    uv_write_t,
};
use support::{
    address_argument, buf_of, check, complain, from_sockaddr, say, to_sockaddr, unblock, uv_error,
    wait_for_room,
};

/// A read that fills the buffer makes libuv read again, so leave room over 64 KiB.
const BUFFER_BYTES: usize = 96 * 1024;
const DRAIN_MS: u64 = 2000;

// ANCHOR: server
/// What all connections share. The loop's `data` points to it.
struct Server {
    /// Every read lands here, and is dealt with before the next one.
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// The listening handle, until the first signal closes it.
    listener: Cell<Option<*mut uv_tcp_t>>,
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Server` outlives the loop, and `buf` is ours to fill in.
    unsafe {
        let server = &*(*(*handle).loop_).data.cast::<Server>();
        (*buf).base = server.buffer.get().cast();
        (*buf).len = BUFFER_BYTES as _;
    }
}
// ANCHOR_END: server

fn main() -> ExitCode {
    let Some(address) = address_argument() else {
        complain("usage: tcp_echo_server [ADDR], such as 127.0.0.1:7000 or [::1]:7000");
        return ExitCode::from(2);
    };
    let Err(error) = serve(address) else {
        return ExitCode::SUCCESS;
    };
    let message = format!("cannot listen on {address}: {error}");
    complain(format!("tcp_echo_server: {message}"));
    ExitCode::FAILURE
}

// ANCHOR: serve
fn serve(address: SocketAddr) -> io::Result<()> {
    let server = Box::new(Server {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        listener: Cell::new(None),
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
// ANCHOR_END: serve

// ANCHOR: start
/// Watches for signals, listens, and says where.
///
/// # Safety
/// The loop is initialised, and its `data` points to a `Server`.
unsafe fn start(event_loop: *mut uv_loop_t, address: SocketAddr) -> io::Result<()> {
    unblock(&[libc::SIGINT, libc::SIGTERM]);
    wait_for_room(1);
    // SAFETY: each handle stays at its heap address until `on_close` frees it.
    unsafe {
        let server = &*(*event_loop).data.cast::<Server>();
        for number in [libc::SIGINT, libc::SIGTERM] {
            let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
            assert_eq!(uv_signal_init(event_loop, signal), 0);
            check(uv_signal_start(signal, Some(on_signal), number))?;
            uv_unref(signal.cast());
        }
        let (listener, address) = listen(event_loop, address)?;
        server.listener.set(Some(listener));
        say(format!("listening on {address}"))
    }
}
// ANCHOR_END: start

// ANCHOR: listen
/// Returns a listener, and its address with the port that the system chose.
///
/// # Safety
/// The loop is initialised. The caller closes all its handles, even after an error.
unsafe fn listen(
    event_loop: *mut uv_loop_t,
    address: SocketAddr,
) -> io::Result<(*mut uv_tcp_t, SocketAddr)> {
    let mut storage = to_sockaddr(address)?;
    let mut length = size_of_val(&storage) as c_int;
    let name = (&raw mut storage).cast();
    // SAFETY: the handle lives until `on_close`, and `name` has room for any address.
    unsafe {
        let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        check(uv_tcp_bind(listener, name, 0))?;
        check(uv_listen(listener.cast(), 4096, Some(on_connection)))?;
        check(uv_tcp_getsockname(listener, name, &mut length))?;
        Ok((listener, from_sockaddr(name).expect("an IP address")))
    }
}
// ANCHOR_END: listen

// ANCHOR: on_connection
unsafe extern "C" fn on_connection(listener: *mut uv_stream_t, status: c_int) {
    // SAFETY: the new handle stays at its heap address until `on_close` frees it.
    unsafe {
        let client = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init((*listener).loop_, client), 0);
        if status < 0
            || uv_accept(listener, client.cast()) < 0
            || uv_tcp_nodelay(client, 1) < 0
            || uv_tcp_keepalive(client, 1, 60) < 0
            || uv_read_start(client.cast(), Some(on_alloc), Some(on_read)) < 0
        {
            close(client.cast());
        }
    }
}
// ANCHOR_END: on_connection

// ANCHOR: on_read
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
// ANCHOR_END: on_read

// ANCHOR: send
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
// ANCHOR_END: send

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

// ANCHOR: on_write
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
// ANCHOR_END: on_write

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

// ANCHOR: on_signal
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
// ANCHOR_END: on_signal

// ANCHOR: close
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
// ANCHOR_END: close
