//! Rings until it is answered, and waits twice as long each time.

use std::mem::zeroed;

use libuv_sys2::{uv_close, uv_handle_t, uv_loop_t, uv_timer_init, uv_timer_start, uv_timer_t};

/// Returns whether the alarm was answered.
pub type Ring = Box<dyn Fn() -> bool>;

struct State {
    ring: Ring,
}

/// Calls `ring` after `delay` milliseconds, and again until it returns true.
///
/// # Safety
/// `event_loop` is open, and belongs to this thread.
pub unsafe fn alarm(event_loop: *mut uv_loop_t, delay: u64, ring: Ring) {
    let state = State { ring };
    // SAFETY: both allocations stay where they are until `on_close` frees them.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = Box::into_raw(Box::new(state)).cast();
        assert_eq!(uv_timer_start(timer, Some(on_timer), delay, 0), 0);
    }
}

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: a timer that fires is not closing, so `data` points to a `State`.
    unsafe {
        let state = &*(*timer).data.cast::<State>();
        // Your code goes here. This version gives up after one ring.
        let _answered = (state.ring)();
        uv_close(timer.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}
