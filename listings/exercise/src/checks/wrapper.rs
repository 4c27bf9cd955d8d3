use std::cell::Cell;
use std::io;
use std::mem::ManuallyDrop;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;

use tiny_uv::Loop;

use crate::harness::{check, require};

const HUNG: &str = "An idle watcher runs until it is stopped or closed, and dropping must close it.\n\
                    Call its closure through `guard`, and put the closure back afterwards.";

/// What the checks ask of a wrapper.
pub trait Watcher: 'static {
    fn start(&self, callback: impl FnMut(&Self) + 'static) -> io::Result<()>;
    fn stop(&self);
}

/// # Safety
/// It has no terms, and is `unsafe` only to be called like the other checks.
pub unsafe fn run<W: Watcher>(attempt: fn(&Loop) -> W) {
    let attack = |rule, body: &dyn Fn(Rc<Loop>, W)| {
        check(rule, HUNG, |_| {
            let event_loop = Rc::new(Loop::new().unwrap());
            let watcher = attempt(&event_loop);
            body(event_loop, watcher);
        });
    };
    attack("calls back until it is stopped", &|event_loop, watcher| {
        let calls = count_to_three(&watcher);
        event_loop.run().unwrap();
        let calls = calls.get();
        require!(
            calls == 3,
            "The closure should be called 3 times, not {calls}."
        );
    });
    attack("closes when it is dropped", &|event_loop, watcher| {
        let calls = count_to_three(&watcher);
        drop(watcher);
        event_loop.run().unwrap();
        require!(calls.get() == 0, "The closure was called after the drop.");
        require!(
            Rc::strong_count(&calls) == 1,
            "The closure was never dropped."
        );
    });
    attack("survives being forgotten", &|event_loop, watcher| {
        let calls = count_to_three(&watcher);
        let forgotten = ManuallyDrop::new(watcher);
        event_loop.run().unwrap();
        drop(event_loop);
        require!(
            Rc::strong_count(&calls) == 1,
            "The loop has gone, but not the closure. Put the close callback in `data`,\n\
             and have it empty the cell."
        );
        drop(ManuallyDrop::into_inner(forgotten));
    });
    attack("lets a closure replace itself", &|event_loop, watcher| {
        let captured = Rc::new(());
        let replace = move |watcher: &W| {
            let witness = Rc::downgrade(&captured);
            watcher.start(W::stop).unwrap();
            require!(
                witness.strong_count() == 1,
                "`start` dropped the running closure. Take it out of its cell to call it."
            );
        };
        watcher.start(replace).unwrap();
        event_loop.run().unwrap();
    });
    attack(
        "lets a closure drop it, and nest",
        &|event_loop, watcher| {
            let owner = Rc::new(Cell::new(None));
            let (same_owner, same_loop) = (Rc::clone(&owner), Rc::clone(&event_loop));
            let nest = move |watcher: &W| {
                drop(same_owner.take());
                require!(same_loop.run().is_err(), "A nested run was allowed.");
                require!(
                    watcher.start(|_| {}).is_err(),
                    "`start` accepted a closing watcher. uv_idle_start does not check, so you must."
                );
            };
            watcher.start(nest).unwrap();
            owner.set(Some(watcher));
            event_loop.run().unwrap();
        },
    );
    attack("carries a panic out of `run`", &|event_loop, watcher| {
        // Unlike `panic!`, this prints nothing.
        let panics = |_: &W| panic::resume_unwind(Box::new(7));
        watcher.start(panics).unwrap();
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| event_loop.run()));
        require!(
            outcome.is_err(),
            "`run` returned. Leave the panic to `guard`."
        );
    });
    attack("outlives its loop", &|event_loop, watcher| {
        count_to_three(&watcher);
        drop(event_loop);
        watcher.stop();
        require!(
            watcher.start(|_| {}).is_err(),
            "`start` should fail without a loop."
        );
    });
}

fn count_to_three(watcher: &impl Watcher) -> Rc<Cell<u32>> {
    let calls = Rc::new(Cell::new(0));
    let same_calls = Rc::clone(&calls);
    let started = watcher.start(move |watcher| {
        same_calls.set(same_calls.get() + 1);
        if same_calls.get() == 3 {
            watcher.stop();
        }
    });
    require!(
        started.is_ok(),
        "`start` failed on a new watcher: {started:?}"
    );
    calls
}
