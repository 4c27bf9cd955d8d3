//! Stage 1: one callback, on a handle that C owns.

use std::ffi::c_int;

use libuv_sys2::uv_signal_t;

use crate::stats::Stats;

// ANCHOR: on_report
/// # Safety
/// `watcher` is open, and its loop's `data` points to a `Stats`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn on_report(watcher: *mut uv_signal_t, _number: c_int) {
    // SAFETY: the caller vouches for both pointers.
    let stats = unsafe { &*(*(*watcher).loop_).data.cast::<Stats>() };
    stats.report();
}
// ANCHOR_END: on_report
