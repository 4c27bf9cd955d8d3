use std::cell::RefCell;
use std::rc::Rc;

use libuv_sys2::{uv_loop_t, uv_now};

use crate::harness::{Loop, check, require};
use crate::starters::alarm::Ring;

const HUNG: &str = "When `ring` returns true, close the timer with uv_close.";
const DELAY: u64 = 10;

/// # Safety
/// `attempt` asks no more of its caller than the starter does.
pub unsafe fn run(attempt: unsafe fn(*mut uv_loop_t, u64, Ring)) {
    // The loop's clock at the start, and at each ring.
    let answer_on = |event_loop: &Loop, last: usize| {
        let raw = event_loop.raw();
        // SAFETY: the loop is open now, and while it runs the callback.
        let now = move || unsafe { uv_now(raw) };
        let times = Rc::new(RefCell::new(vec![now()]));
        let list = times.clone();
        let ring = Box::new(move || {
            list.borrow_mut().push(now());
            list.borrow().len() > last
        });
        // SAFETY: the loop is open, and is this thread's.
        unsafe { attempt(raw, DELAY, ring) };
        event_loop.run();
        let times = times.take();
        let rings = times.len() - 1;
        require!(
            rings == last,
            "The alarm should ring {last} times, but the count was {rings}."
        );
        times
    };
    check("rings until it is answered", HUNG, |event_loop| {
        answer_on(event_loop, 3);
    });
    check("doubles its wait", HUNG, |event_loop| {
        for (earlier, pair) in answer_on(event_loop, 4).windows(2).enumerate() {
            let (waited, wanted) = (pair[1] - pair[0], DELAY << earlier);
            require!(
                waited >= wanted,
                "Ring {} should wait {wanted} ms, but came after {waited} ms.",
                earlier + 1
            );
        }
    });
    check("stops at the first answer", HUNG, |event_loop| {
        answer_on(event_loop, 1);
    });
}
