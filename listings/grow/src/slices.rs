//! `primes LIMIT`, counted in slices on the loop's thread.

use std::cell::Cell;
use std::mem::zeroed;
use std::time::{Duration, Instant};

use libuv_sys2::{uv_close, uv_idle_init, uv_idle_start, uv_idle_t};

use crate::{Reply, free};

pub const MOST: u32 = 100_000_000;

pub fn is_prime(number: u32) -> bool {
    number >= 2 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

// ANCHOR: start
struct Count {
    reply: Reply,
    /// The numbers below this one are still to be tested.
    left: Cell<u32>,
    found: Cell<u32>,
}

pub fn primes(reply: Reply, limit: &str) {
    let Some(limit) = reply.number(limit, MOST) else {
        return;
    };
    let count = Count {
        reply: reply.clone(),
        left: Cell::new(limit),
        found: Cell::new(0),
    };
    // SAFETY: both boxes live until `free`, and only `when_over` closes the handle.
    unsafe {
        let idle = Box::into_raw(Box::new(zeroed::<uv_idle_t>()));
        assert_eq!(uv_idle_init(reply.client.event_loop(), idle), 0);
        (*idle).data = Box::into_raw(Box::new(count)).cast();
        assert_eq!(uv_idle_start(idle, Some(on_idle)), 0);
        reply.when_over(move || uv_close(idle.cast(), Some(free::<uv_idle_t, Count>)));
    }
}
// ANCHOR_END: start

// ANCHOR: slice
unsafe extern "C" fn on_idle(idle: *mut uv_idle_t) {
    // SAFETY: `data` points to a `Count` until `free` runs.
    let Count { reply, left, found } = unsafe { &*(*idle).data.cast::<Count>() };
    let deadline = Instant::now() + Duration::from_millis(2);
    while let Some(number) = left.get().checked_sub(1) {
        left.set(number);
        found.set(found.get() + u32::from(is_prime(number)));
        if Instant::now() >= deadline {
            return;
        }
    }
    reply.finish(format!("{} primes", found.get()));
}
// ANCHOR_END: slice
