//! The requests that libuv itself runs on the pool. They are cancelled and counted as jobs are.

use std::ffi::c_int;
use std::io;

use libuv_sys2::uv_loop_t;

use crate::runtime::request::Request;
use crate::{Loop, os};

/// Hands a new request to `start`, whose callback must call [`finish`].
pub(crate) fn submit<Raw, T>(
    event_loop: &Loop,
    owned: T,
    start: impl FnOnce(*mut Request<Raw, T>) -> c_int,
) -> io::Result<()> {
    event_loop.admit_job()?;
    Request::submit(owned, |request| {
        let status = os::submit_job(|| start(request));
        if status < 0 {
            os::job_ended();
        } else {
            event_loop.inner().jobs.borrow_mut().insert(request.cast());
        }
        status
    })
}

/// Frees the request, and gives what it owned to `report`, unless the loop is being dropped.
///
/// # Safety
/// `raw` came from [`submit`] with these types, and `event_loop` is making its callback.
pub(crate) unsafe fn finish<Raw, T>(
    event_loop: *mut uv_loop_t,
    raw: *mut Raw,
    report: impl FnOnce(&Loop, T),
) {
    os::job_ended();
    // SAFETY: the caller vouches for both pointers.
    unsafe {
        Loop::enter(event_loop, |event_loop| {
            event_loop.inner().jobs.borrow_mut().remove(&raw.cast());
            let owned = Request::<Raw, T>::finish(raw);
            if !event_loop.is_dropping() {
                report(event_loop, owned);
            }
        });
    }
}
