//! A request: memory that has one owner at a time.

// ANCHOR: types
use std::ffi::{c_int, c_void};
use std::{io, mem};

use libuv_sys2::{uv_random, uv_random_t};

use crate::{Loop, check, guard};

/// Everything that must last until the callback.
#[repr(C)]
struct Request {
    raw: uv_random_t,
    buffer: Vec<u8>,
    done: Box<dyn FnOnce(io::Result<Vec<u8>>)>,
}
// ANCHOR_END: types

// ANCHOR: submit
impl Loop {
    /// Fills `buffer` with random bytes on the pool, and gives it back to `done`.
    pub fn random(
        &self,
        buffer: Vec<u8>,
        done: impl FnOnce(io::Result<Vec<u8>>) + 'static,
    ) -> io::Result<()> {
        // SAFETY: the request and its bytes stay where they are until `on_random`.
        // If libuv refuses it, no callback comes, and it is still ours to free.
        unsafe {
            let (raw, done) = (mem::zeroed(), Box::new(done));
            let request = Box::into_raw(Box::new(Request { raw, buffer, done }));
            let buffer = &mut (*request).buffer;
            let (bytes, length) = (buffer.as_mut_ptr().cast(), buffer.len());
            let raw = request.cast();
            let status = uv_random(self.raw(), raw, bytes, length, 0, Some(on_random));
            check(status).inspect_err(|_| drop(Box::from_raw(request)))
        }
    }
}

unsafe extern "C" fn on_random(raw: *mut uv_random_t, status: c_int, _: *mut c_void, _: usize) {
    // SAFETY: it came from `Box::into_raw`, and libuv calls back exactly once.
    unsafe {
        let Request { raw, buffer, done } = *Box::from_raw(raw.cast::<Request>());
        guard(raw.loop_, || done(check(status).map(|()| buffer)));
    }
}
// ANCHOR_END: submit
