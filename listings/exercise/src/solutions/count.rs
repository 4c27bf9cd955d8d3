//! Counts on a timer, and cleans up after itself.

use std::cell::Cell;
use std::mem::zeroed;

use libuv_sys2::{uv_close, uv_handle_t, uv_loop_t, uv_timer_init, uv_timer_start, uv_timer_t};

pub type Say = Box<dyn Fn(u32)>;

struct State {
    next: Cell<u32>,
    last: u32,
    say: Say,
}

/// Calls `say` with 1, 2 and so on up to `last`, which is at least 1.
///
/// # Safety
/// `event_loop` is open, and belongs to this thread.
pub unsafe fn count(event_loop: *mut uv_loop_t, last: u32, say: Say) {
    let next = Cell::new(1);
    // SAFETY: both allocations stay where they are while libuv uses them.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = Box::into_raw(Box::new(State { next, last, say })).cast();
        assert_eq!(uv_timer_start(timer, Some(on_tick), 5, 5), 0);
    }
}

unsafe extern "C" fn on_tick(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `State` for as long as the timer can fire.
    let state = unsafe { &*(*timer).data.cast::<State>() };
    let number = state.next.get();
    (state.say)(number);
    if number < state.last {
        state.next.set(number + 1);
    } else {
        // SAFETY: a closing timer never fires again, so this runs once.
        unsafe { uv_close(timer.cast(), Some(on_close)) };
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}
