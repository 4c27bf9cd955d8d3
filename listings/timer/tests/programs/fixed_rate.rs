//! The ticker's arithmetic on made-up times, and its life on a real loop.

#[expect(dead_code, reason = "the program's `main` is not called")]
#[path = "../../src/bin/timer_fixed_rate.rs"]
mod listing;

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;
use std::rc::Rc;
use std::time::{Duration, Instant};

use crate::event_loop::Loop;
use listing::{Schedule, Tick, Ticker};

fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

fn tick(number: u64, missed: u64) -> Option<Tick> {
    Some(Tick { number, missed })
}

#[test]
fn lateness_and_work_come_off_the_next_wait() {
    let schedule = Schedule::new(ms(50));
    assert_eq!(schedule.wait(ms(0)), 50);
    assert_eq!(schedule.take(ms(53)), tick(1, 0));
    assert_eq!(schedule.wait(ms(70)), 30);
}

#[test]
fn a_tick_is_neither_early_nor_repeated() {
    let schedule = Schedule::new(ms(50));
    let almost = ms(50) - Duration::from_nanos(1);
    assert_eq!(schedule.take(almost), None);
    assert_eq!(schedule.wait(almost), 1);
    assert_eq!(schedule.take(ms(50)), tick(1, 0));
    assert_eq!(schedule.take(ms(99)), None);
}

#[test]
fn a_stall_gives_one_late_tick_and_counts_the_rest() {
    let schedule = Schedule::new(ms(50));
    assert_eq!(schedule.take(ms(150)), tick(3, 2));
    assert_eq!(schedule.wait(ms(270)), 0);
    assert_eq!(schedule.take(ms(270)), tick(5, 1));
    assert_eq!(schedule.wait(ms(287)), 13);
}

#[test]
fn sixty_a_second_holds_for_an_hour() {
    let schedule = Schedule::new(Duration::from_secs(1) / 60);
    let mut now = Duration::ZERO;
    for number in 1..=60 * 3600 {
        now += ms(schedule.wait(now));
        assert_eq!(schedule.take(now), tick(number, 0));
        now += ms(7);
    }
    assert_eq!(now.as_secs(), 3600);
}

#[test]
fn a_huge_period_saturates() {
    assert_eq!(Schedule::new(Duration::MAX).wait(ms(0)), u64::MAX);
}

#[test]
#[should_panic(expected = "must not be zero")]
fn a_zero_period_is_refused() {
    Schedule::new(Duration::ZERO);
}

#[test]
fn real_ticks_are_never_early_and_break_ends_them() {
    let event_loop = Loop::new();
    let period = Duration::from_micros(2500);
    let seen = Rc::new(RefCell::new(Vec::new()));
    let (log, started) = (Rc::clone(&seen), Instant::now());
    let on_tick = move |tick| {
        log.borrow_mut().push((tick, started.elapsed()));
        match log.borrow().len() {
            20.. => ControlFlow::Break(()),
            _ => ControlFlow::Continue(()),
        }
    };
    // SAFETY: the loop is dropped after the ticker.
    let _ticker = unsafe { Ticker::start(event_loop.0, period, on_tick) };
    event_loop.run();

    assert_eq!(seen.borrow().len(), 20);
    let mut last = 0;
    for (tick, at) in seen.take() {
        assert_eq!(tick.number, last + tick.missed + 1);
        assert!(at >= period * tick.number as u32, "{tick:?} at {at:?}");
        last = tick.number;
    }
}

#[test]
fn the_callback_may_drop_its_ticker() {
    let event_loop = Loop::new();
    let slot = Rc::new(Cell::new(None));
    let own = Rc::clone(&slot);
    let on_tick = move |_| {
        assert!(own.take().is_some(), "ticked after the drop");
        ControlFlow::Continue(())
    };
    // SAFETY: the loop is dropped after the ticker.
    slot.set(Some(unsafe { Ticker::start(event_loop.0, ms(1), on_tick) }));
    event_loop.run();
    assert_eq!(Rc::strong_count(&slot), 1, "the closure was not freed");
}
