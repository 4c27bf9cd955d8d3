//! Counts on a timer, and cleans up after itself.

use std::cell::Cell;
use std::mem::zeroed;

use libuv_sys2::{uv_loop_t, uv_timer_init, uv_timer_start, uv_timer_stop, uv_timer_t};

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
        // Your code goes here. Stopping the timer frees neither allocation.
        // SAFETY: the timer is open.
        unsafe { uv_timer_stop(timer) };
    }
}
