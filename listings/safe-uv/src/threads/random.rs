//! Random bytes from the system.

use std::ffi::{c_int, c_void};
use std::io;

use libuv_sys2::{uv_random, uv_random_t};

use crate::Loop;
use crate::runtime::error::check;
use crate::threads::pool_request;

/// Gets `length` random bytes that are fit for keys, on the pool. libuv refuses 2 GB at once.
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// safe_uv::random(&event_loop, 32, |_, key| assert_eq!(key.unwrap().len(), 32))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn random<F>(event_loop: &Loop, length: usize, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Vec<u8>>) + 'static,
{
    unsafe extern "C" fn on_filled<F: FnOnce(&Loop, io::Result<Vec<u8>>)>(
        raw: *mut uv_random_t,
        status: c_int,
        _bytes: *mut c_void,
        _length: usize,
    ) {
        let report = |event_loop: &Loop, (bytes, done): (Vec<u8>, F)| {
            done(event_loop, check(status).map(|()| bytes))
        };
        // SAFETY: this is the callback of a request that owns bytes and an `F`.
        unsafe { pool_request::finish((*raw).loop_, raw, report) };
    }
    if i32::try_from(length).is_err() {
        return Err(io::ErrorKind::InvalidInput.into());
    }
    // SAFETY: the loop is open, and the request owns the bytes until its callback.
    pool_request::submit::<uv_random_t, _>(
        event_loop,
        (vec![0u8; length], done),
        |request| unsafe {
            let (raw, bytes) = (request.cast(), (*request).owned.0.as_mut_ptr().cast());
            uv_random(
                event_loop.raw(),
                raw,
                bytes,
                length,
                0,
                Some(on_filled::<F>),
            )
        },
    )
}
