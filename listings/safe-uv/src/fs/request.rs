//! One file request, from its start to its clean-up.

use std::ffi::c_int;
use std::io;

use libuv_sys2::{uv_fs_cb, uv_fs_req_cleanup, uv_fs_t, uv_loop_t};

use crate::Loop;
use crate::runtime::error::check;
use crate::runtime::request::Request;
use crate::threads::pool_request;

/// Copies the answer out of a request that has succeeded, before it is cleaned up.
/// It runs even while the loop is being dropped, so that an opened file gets an owner.
pub(crate) type Take<T> = unsafe fn(*mut uv_fs_t) -> T;

/// The request's result as a number, such as a count of bytes.
pub(super) unsafe fn count(raw: *mut uv_fs_t) -> usize {
    // SAFETY: the caller is the request's callback.
    unsafe { (*raw).result as usize }
}

/// # Safety
/// `start` passes its arguments to one `uv_fs_` function, whose answer `take` understands.
/// `done` owns any descriptor or buffer that the request uses.
pub(crate) unsafe fn submit<T, F: FnOnce(&Loop, io::Result<T>) + 'static>(
    event_loop: &Loop,
    start: impl FnOnce(*mut uv_loop_t, *mut uv_fs_t, uv_fs_cb) -> c_int,
    take: Take<T>,
    done: F,
) -> io::Result<()> {
    pool_request::submit::<uv_fs_t, _>(event_loop, (take, done), |request| {
        let status = start(event_loop.raw(), request.cast(), Some(on_done::<T, F>));
        if status < 0 {
            // SAFETY: a request that was refused may be cleaned up.
            unsafe { uv_fs_req_cleanup(request.cast()) };
        }
        status
    })
}

unsafe extern "C" fn on_done<T, F: FnOnce(&Loop, io::Result<T>)>(raw: *mut uv_fs_t) {
    // SAFETY: this is the callback of a request that owns a `Take` and an `F`.
    unsafe {
        let take = (*raw.cast::<Request<uv_fs_t, (Take<T>, F)>>()).owned.0;
        let answer = check((*raw).result.min(0) as c_int).map(|()| take(raw));
        uv_fs_req_cleanup(raw);
        pool_request::finish((*raw).loop_, raw, |event_loop, (_, done): (Take<T>, F)| {
            done(event_loop, answer)
        });
    }
}
