//! A prepare and check pair that tells a profiler when the thread is idle, as in Node.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::zeroed;
use std::net::UdpSocket;
use std::process::ExitCode;

use libuv_sys2::{
    uv_check_init, uv_check_start, uv_check_t, uv_close, uv_handle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_os_sock_t, uv_poll_cb, uv_poll_event_UV_READABLE as UV_READABLE,
    uv_poll_init_socket, uv_poll_start, uv_poll_stop, uv_poll_t, uv_prepare_init, uv_prepare_start,
    uv_prepare_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_unref,
};

// ANCHOR: engine
/// Stands for the JavaScript engine, and the state that its profiler reads.
#[derive(Default)]
struct Engine {
    idle: Cell<bool>,
}

impl Engine {
    /// Prints what a sample would say if it were taken now.
    fn sample(&self, place: &str) {
        let state = if self.idle.get() { "idle" } else { "busy" };
        println!("{state}: {place}");
    }
}

unsafe extern "C" fn on_prepare(prepare: *mut uv_prepare_t) {
    // SAFETY: the loop's `data` points to an `Engine` until the loop is closed.
    let engine = unsafe { &*(*(*prepare).loop_).data.cast::<Engine>() };
    engine.idle.set(true);
    engine.sample("entering the poll");
}

unsafe extern "C" fn on_check(check: *mut uv_check_t) {
    // SAFETY: the loop's `data` points to an `Engine` until the loop is closed.
    let engine = unsafe { &*(*(*check).loop_).data.cast::<Engine>() };
    engine.idle.set(false);
    engine.sample("past the poll");
}
// ANCHOR_END: engine

// ANCHOR: plain
unsafe extern "C" fn on_readable(socket: *mut uv_poll_t, status: c_int, _: c_int) {
    assert_eq!(status, 0);
    // SAFETY: the loop's `data` points to an `Engine` until the loop is closed.
    let engine = unsafe { &*(*(*socket).loop_).data.cast::<Engine>() };
    engine.sample("handling a request");
    // SAFETY: the handle is initialised.
    assert_eq!(unsafe { uv_poll_stop(socket) }, 0);
}
// ANCHOR_END: plain

// ANCHOR: scope
/// Marks the engine busy for as long as it lives.
struct CallbackScope<'a>(&'a Engine);

impl<'a> CallbackScope<'a> {
    fn enter(engine: &'a Engine) -> Self {
        engine.idle.set(false);
        Self(engine)
    }
}

impl Drop for CallbackScope<'_> {
    fn drop(&mut self) {
        self.0.idle.set(true);
        self.0.sample("back in the poll");
    }
}

unsafe extern "C" fn on_readable_scoped(socket: *mut uv_poll_t, status: c_int, events: c_int) {
    // SAFETY: the loop's `data` points to an `Engine` until the loop is closed.
    let engine = unsafe { &*(*(*socket).loop_).data.cast::<Engine>() };
    let _scope = CallbackScope::enter(engine);
    // SAFETY: these are the arguments that libuv passed.
    unsafe { on_readable(socket, status, events) };
}
// ANCHOR_END: scope

unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the handle came from a `Box<T>`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

fn raw(socket: &UdpSocket) -> uv_os_sock_t {
    #[cfg(unix)]
    return std::os::fd::AsRawFd::as_raw_fd(socket);
    #[cfg(windows)]
    return std::os::windows::io::AsRawSocket::as_raw_socket(socket);
}

fn main() -> ExitCode {
    let callback: uv_poll_cb = match std::env::args_os().nth(1) {
        None => Some(on_readable),
        Some(flag) if flag == "--scoped" => Some(on_readable_scoped),
        Some(_) => {
            eprintln!("usage: watcher_profiler [--scoped]");
            return ExitCode::from(2);
        }
    };
    let server = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    server.send_to(b"a request", address).unwrap();
    // Waits until the request has arrived, and leaves it there.
    server.peek_from(&mut [0; 16]).unwrap();

    // SAFETY: the loop, the handles and the engine stay on the heap until they are done
    // with, and `server` stays open until its handle is closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        // ANCHOR: start
        let engine = Box::into_raw(Box::<Engine>::default());
        (*event_loop).data = engine.cast();

        let prepare = Box::into_raw(Box::new(zeroed::<uv_prepare_t>()));
        assert_eq!(uv_prepare_init(event_loop, prepare), 0);
        assert_eq!(uv_prepare_start(prepare, Some(on_prepare)), 0);
        uv_unref(prepare.cast());

        let check = Box::into_raw(Box::new(zeroed::<uv_check_t>()));
        assert_eq!(uv_check_init(event_loop, check), 0);
        assert_eq!(uv_check_start(check, Some(on_check)), 0);
        uv_unref(check.cast());

        let socket = Box::into_raw(Box::new(zeroed::<uv_poll_t>()));
        assert_eq!(uv_poll_init_socket(event_loop, socket, raw(&server)), 0);
        assert_eq!(uv_poll_start(socket, UV_READABLE as c_int, callback), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: start

        uv_close(prepare.cast(), Some(on_close::<uv_prepare_t>));
        uv_close(check.cast(), Some(on_close::<uv_check_t>));
        uv_close(socket.cast(), Some(on_close::<uv_poll_t>));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        drop(Box::from_raw(engine));
    }
    ExitCode::SUCCESS
}
