//! The safe layer that chapter 10 builds: a loop, a timer and one request.

// ANCHOR: imports
use std::any::Any;
use std::cell::{Cell, UnsafeCell};
use std::ffi::{CStr, c_int, c_void};
use std::panic::{self, AssertUnwindSafe};
use std::{io, mem, ptr};

use libuv_sys2::{
    uv_close, uv_close_cb, uv_handle_t, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stop, uv_strerror, uv_walk,
};

fn check(status: c_int) -> io::Result<()> {
    if status >= 0 {
        return Ok(());
    }
    // SAFETY: for any code, the text is a C string that is never freed.
    let text = unsafe { CStr::from_ptr(uv_strerror(status)) };
    Err(io::Error::other(text.to_string_lossy()))
}
// ANCHOR_END: imports

// ANCHOR: loop
/// `raw` comes first, so libuv's pointer to it is also a pointer to this.
#[repr(C)]
struct Inner {
    raw: UnsafeCell<uv_loop_t>,
    running: Cell<bool>,
    panic: Cell<Option<Box<dyn Any + Send>>>,
}

pub struct Loop(*mut Inner);

impl Loop {
    pub fn new() -> io::Result<Self> {
        // SAFETY: zeroes are a blank loop, which stays at its heap address until it is freed.
        unsafe {
            let inner = Box::into_raw(Box::new(Inner {
                raw: mem::zeroed(),
                running: Cell::new(false),
                panic: Cell::new(None),
            }));
            check(uv_loop_init(inner.cast())).inspect_err(|_| drop(Box::from_raw(inner)))?;
            Ok(Self(inner))
        }
    }

    pub fn raw(&self) -> *mut uv_loop_t {
        self.0.cast()
    }
}
// ANCHOR_END: loop

// ANCHOR: run
impl Loop {
    pub fn run(&self) -> io::Result<()> {
        // SAFETY: only `drop` frees it.
        let inner = unsafe { &*self.0 };
        if inner.running.replace(true) {
            return Err(io::Error::other("the loop is already running"));
        }
        // SAFETY: the loop is open, and no other run is further up the stack.
        unsafe { uv_run(self.raw(), UV_RUN_DEFAULT) };
        inner.running.set(false);
        match inner.panic.take() {
            Some(payload) => panic::resume_unwind(payload),
            None => Ok(()),
        }
    }
}
// ANCHOR_END: run

// ANCHOR: guard
/// Calls the user's code from a C callback, and keeps its panic for `run`.
///
/// # Safety
/// `event_loop` belongs to a `Loop`, which is running on this thread.
pub unsafe fn guard(event_loop: *mut uv_loop_t, call: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(call)) {
        // SAFETY: a `Loop`'s `uv_loop_t` is the start of an `Inner`.
        unsafe {
            let first = &(*event_loop.cast::<Inner>()).panic;
            first.set(first.take().or(Some(payload)));
            uv_stop(event_loop);
        }
    }
}
// ANCHOR_END: guard

// ANCHOR: drop
/// Closes a handle, unless that has been done. It has the shape that `uv_walk` wants.
///
/// # Safety
/// The handle is initialised and not freed, and its `data` is its close callback.
pub unsafe extern "C" fn close(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: the caller's promise. An open handle has an open loop.
    unsafe {
        if uv_is_closing(handle) == 0 {
            let on_close = mem::transmute::<*mut c_void, uv_close_cb>((*handle).data);
            uv_close(handle, on_close);
        }
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        // SAFETY: every handle keeps the terms of `close`, and the loop is freed once closed.
        unsafe {
            if (*self.0).running.get() {
                return;
            }
            uv_walk(self.raw(), Some(close), ptr::null_mut());
            while uv_loop_close(self.raw()) != 0 {
                uv_run(self.raw(), UV_RUN_DEFAULT);
            }
            drop(Box::from_raw(self.0));
        }
    }
}

mod timer;
pub use timer::Timer;
// ANCHOR_END: drop

// ANCHOR: random
mod random;
// ANCHOR_END: random
