//! The debounce on a real loop.

#[expect(dead_code, reason = "the program's `main` is not called")]
#[path = "../../src/bin/timer_debounce.rs"]
mod listing;

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};
use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::event_loop::Loop;
use libuv_sys2::{uv_backend_timeout, uv_run, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT};
use listing::Debounce;

fn debounce(event_loop: &Loop, quiet_ms: u64, action: impl Fn() + 'static) -> Debounce {
    // SAFETY: each test drops its loop last, and no action runs it.
    unsafe { Debounce::new(event_loop.0, quiet_ms, u64::MAX, action) }
}

fn counting(event_loop: &Loop, quiet_ms: u64) -> (Debounce, Rc<Cell<u32>>) {
    let calls = Rc::new(Cell::new(0));
    let count = Rc::clone(&calls);
    let action = move || count.set(count.get() + 1);
    (debounce(event_loop, quiet_ms, action), calls)
}

#[test]
fn each_burst_acts_once() {
    let event_loop = Loop::new();
    let (save, calls) = counting(&event_loop, 5);
    for bursts in 0..3 {
        event_loop.run();
        assert_eq!(calls.get(), bursts);
        save.trigger();
        save.trigger();
    }
}

#[test]
fn the_quiet_period_counts_from_the_last_trigger_on_a_fresh_clock() {
    let event_loop = Loop::new();
    let (save, calls) = counting(&event_loop, 40);
    save.trigger();
    sleep(Duration::from_millis(50));
    let last = Instant::now();
    save.trigger();
    event_loop.run();
    assert_eq!(calls.get(), 1);
    // The loop's clock is truncated to milliseconds, and may be coarse by one more.
    assert!(last.elapsed() >= Duration::from_millis(38));
}

/// A debounce that counts its actions, with a longest wait of 20 ms.
fn impatient(event_loop: &Loop, quiet_ms: u64) -> (Debounce, Rc<Cell<u32>>) {
    let calls = Rc::new(Cell::new(0));
    let count = Rc::clone(&calls);
    let action = move || count.set(count.get() + 1);
    // SAFETY: each test drops its loop last, and the action does not run it.
    (
        unsafe { Debounce::new(event_loop.0, quiet_ms, 20, action) },
        calls,
    )
}

#[test]
fn each_burst_has_a_longest_wait_of_its_own() {
    let event_loop = Loop::new();
    let (save, calls) = impatient(&event_loop, 3_000);
    for bursts in 1..=2 {
        let first = Instant::now();
        save.trigger();
        // SAFETY: the loop is open.
        let timeout = unsafe {
            uv_run(event_loop.0, UV_RUN_NOWAIT);
            uv_backend_timeout(event_loop.0)
        };
        assert!(timeout <= 20, "it would wait for {timeout} ms");
        event_loop.run();
        assert_eq!(calls.get(), bursts);
        assert!(first.elapsed() >= Duration::from_millis(18));
    }
}

#[test]
fn events_that_never_pause_cannot_hold_the_action_back() {
    let event_loop = Loop::new();
    let (save, calls) = impatient(&event_loop, 5);
    // This timer is ahead of the debounce in every pass, and triggers it each time.
    let events = Rc::new(Cell::new(0));
    let source = Rc::new_cyclic(|own: &Weak<Debounce>| {
        let (own, events) = (own.clone(), Rc::clone(&events));
        debounce(&event_loop, 0, move || {
            if calls.get() == 0 && events.replace(events.get() + 1) < 100 {
                own.upgrade().unwrap().trigger();
                save.trigger();
                sleep(Duration::from_millis(2));
            }
        })
    });
    source.trigger();
    event_loop.run();
    // Twenty milliseconds hold ten events, and fewer under load.
    assert!(events.get() <= 15, "{} events", events.get());
}

#[test]
fn flush_acts_only_if_waiting() {
    let event_loop = Loop::new();
    let (save, calls) = counting(&event_loop, 5);
    save.flush();
    assert_eq!(calls.get(), 0);
    save.trigger();
    save.flush();
    assert_eq!(calls.get(), 1);
    save.flush();
    event_loop.run();
    assert_eq!(calls.get(), 1);
}

#[test]
fn flush_acts_on_a_timer_that_is_due_in_the_same_pass() {
    let event_loop = Loop::new();
    let (save, calls) = counting(&event_loop, 0);
    let save = Rc::new(save);
    let (other, seen) = (Rc::clone(&save), Rc::clone(&calls));
    let quit = debounce(&event_loop, 0, move || {
        other.flush();
        assert_eq!(seen.get(), 1);
    });
    quit.trigger();
    save.trigger();
    event_loop.run();
    assert_eq!(calls.get(), 1);
}

#[test]
fn dropping_cancels_and_frees() {
    let event_loop = Loop::new();
    let (save, calls) = counting(&event_loop, 0);
    save.trigger();
    drop(save);
    event_loop.run();
    assert_eq!((calls.get(), Rc::strong_count(&calls)), (0, 1));
}

#[test]
fn the_action_may_trigger_or_drop_its_debounce() {
    let event_loop = Loop::new();
    let slot = Rc::new(RefCell::new(None::<Debounce>));
    let (own, first) = (Rc::clone(&slot), Cell::new(true));
    let save = debounce(&event_loop, 1, move || {
        if first.replace(false) {
            own.borrow().as_ref().unwrap().trigger();
        } else {
            own.take();
        }
    });
    save.trigger();
    slot.replace(Some(save));
    event_loop.run();
    assert!(slot.take().is_none());
    assert_eq!(Rc::strong_count(&slot), 1, "the closure was not freed");
}

#[test]
fn an_action_that_retries_through_a_weak_is_freed() {
    let event_loop = Loop::new();
    let calls = Rc::new(Cell::new(0));
    let save = Rc::new_cyclic(|own: &Weak<Debounce>| {
        let (own, count) = (own.clone(), Rc::clone(&calls));
        debounce(&event_loop, 1, move || {
            if count.replace(count.get() + 1) == 0 {
                own.upgrade().unwrap().trigger();
            }
        })
    });
    save.trigger();
    save.flush();
    event_loop.run();
    drop(save);
    event_loop.run();
    assert_eq!((calls.get(), Rc::strong_count(&calls)), (2, 1));
}
