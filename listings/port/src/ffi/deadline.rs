//! Stage 2: one handle with its state, which C sees only as a pointer.

use std::ffi::c_void;
use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_t, uv_timer_init, uv_timer_start, uv_timer_t, uv_unref,
};

// ANCHOR: start
pub struct Deadline {
    timer: *mut uv_timer_t,
    expired: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
}

/// Calls `expired(context)` after `ms`. The timer does not keep the loop alive.
///
/// # Safety
/// The loop is open, on this thread. `expired` is not null, and does not throw.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deadline_start(
    event_loop: *mut uv_loop_t,
    ms: u64,
    expired: unsafe extern "C" fn(*mut c_void),
    context: *mut c_void,
) -> *mut Deadline {
    // SAFETY: zero is valid for a timer, and both boxes live until `on_close`.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        let deadline = Box::into_raw(Box::new(Deadline {
            timer,
            expired,
            context,
        }));
        uv_timer_init(event_loop, timer);
        (*timer).data = deadline.cast();
        uv_timer_start(timer, Some(on_timer), ms, 0);
        uv_unref(timer.cast());
        deadline
    }
}
// ANCHOR_END: start

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `Deadline` until `on_close`, even if `expired` closes it.
    unsafe {
        let deadline = &*(*timer).data.cast::<Deadline>();
        (deadline.expired)(deadline.context);
    }
}

// ANCHOR: close
/// # Safety
/// `deadline` came from `deadline_start`, and is not used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn deadline_close(deadline: *mut Deadline) {
    // SAFETY: this is the timer's only close.
    unsafe { uv_close((*deadline).timer.cast(), Some(on_close)) };
}

unsafe extern "C" fn on_close(timer: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*timer).data.cast::<Deadline>()));
        drop(Box::from_raw(timer.cast::<uv_timer_t>()));
    }
}
// ANCHOR_END: close
