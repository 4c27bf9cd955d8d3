//! Counts primes without end, in slices, until a timer says that time is up.

use std::cell::Cell;
use std::mem::zeroed;
use std::time::{Duration, Instant};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start,
    uv_timer_t,
};

// ANCHOR: slice
#[derive(Default)]
struct Search {
    next: Cell<u32>,
    found: Cell<u32>,
}

unsafe extern "C" fn on_slice(idle: *mut uv_idle_t) {
    // SAFETY: `data` points to a `Search` until the loop is closed.
    let search = unsafe { &*(*idle).data.cast::<Search>() };
    let deadline = Instant::now() + Duration::from_millis(2);
    while Instant::now() < deadline {
        let n = search.next.get();
        if n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor)) {
            search.found.set(search.found.get() + 1);
        }
        search.next.set(n + 1);
    }
}
// ANCHOR_END: slice

unsafe extern "C" fn on_time_up(timer: *mut uv_timer_t) {
    println!("time is up");
    // SAFETY: `data` is the idle handle. Both are open, as the timer fires once.
    unsafe {
        uv_close((*timer).data.cast(), Some(on_close::<uv_idle_t>));
        uv_close(timer.cast(), Some(on_close::<uv_timer_t>));
    }
}

unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the handle came from a `Box<T>`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

fn main() {
    // SAFETY: every allocation stays where it is until libuv is done with it.
    let search = unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let search = Box::into_raw(Box::<Search>::default());

        // ANCHOR: start
        let idle = Box::into_raw(Box::new(zeroed::<uv_idle_t>()));
        assert_eq!(uv_idle_init(event_loop, idle), 0);
        (*idle).data = search.cast();
        assert_eq!(uv_idle_start(idle, Some(on_slice)), 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = idle.cast();
        assert_eq!(uv_timer_start(timer, Some(on_time_up), 100, 0), 0);
        // ANCHOR_END: start

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        Box::from_raw(search)
    };
    println!("primes below {}: {}", search.next.get(), search.found.get());
}
