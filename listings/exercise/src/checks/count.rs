use std::cell::RefCell;
use std::rc::Rc;

use libuv_sys2::uv_loop_t;

use crate::harness::{Loop, check, require};
use crate::starters::count::Say;

const HUNG: &str = "After the last number, close the timer with uv_close.";

/// # Safety
/// `attempt` asks no more of its caller than the starter does.
pub unsafe fn run(attempt: unsafe fn(*mut uv_loop_t, u32, Say)) {
    let counts = |event_loop: &Loop, lasts: &[u32]| {
        let start = |&last: &u32| {
            let said = Rc::new(RefCell::new(Vec::new()));
            let list = said.clone();
            let say = Box::new(move |number| list.borrow_mut().push(number));
            // SAFETY: the loop is open, and is this thread's.
            unsafe { attempt(event_loop.raw(), last, say) };
            (Vec::from_iter(1..=last), said)
        };
        let counters: Vec<_> = lasts.iter().map(start).collect();
        event_loop.run();
        for (wanted, said) in counters {
            let said = said.take();
            require!(
                said == wanted,
                "`say` should be given {wanted:?}, but was given {said:?}."
            );
        }
    };
    check("counts to 3, and frees everything", HUNG, |event_loop| {
        counts(event_loop, &[3]);
    });
    check("runs two counts side by side", HUNG, |event_loop| {
        counts(event_loop, &[1, 4]);
    });
}
