//! What a callback may do, and when it is called.

use std::cell::Cell;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use safe_uv::{Check, Idle, Loop, Prepare, Signal, Timer};

use crate::support::{Log, NOW, holding, timer};
use crate::system::{SIGNALS, raise};

pub fn may_drop_their_own_handle() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let owner = Rc::new(Cell::new(None));
    let ticker = Timer::new(&event_loop).unwrap();
    let (held, seen, captured) = (owner.clone(), log.clone(), log.on_drop("released"));
    let callback = move |_: &Loop, ticker: &Timer| {
        let _captured = &captured;
        drop(held.take());
        seen.push(ticker.restart(NOW).unwrap_err());
    };
    ticker.start_repeating(NOW, callback).unwrap();
    owner.set(Some(ticker));
    event_loop.run().unwrap();
    log.expect(&["the handle is closed", "released"]);
}

pub fn may_restart_their_own_handle() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (seen, mut calls) = (log.clone(), 0);
    let _timer = timer(&event_loop, NOW, move |_, timer| {
        calls += 1;
        seen.push(calls);
        if calls < 3 {
            timer.restart(NOW).unwrap();
        }
    });
    event_loop.run().unwrap();
    log.expect(&["1", "2", "3"]);
}

pub fn may_replace_themselves() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let idle = Idle::new(&event_loop).unwrap();
    let (seen, captured) = (log.clone(), log.on_drop("first dropped"));
    let first = move |_: &Loop, idle: &Idle| {
        let _captured = &captured;
        let later = seen.clone();
        let second = move |_: &Loop, idle: &Idle| {
            later.push("second");
            idle.stop();
        };
        idle.start(second).unwrap();
        seen.push("first ends");
    };
    idle.start(first).unwrap();
    event_loop.run().unwrap();
    log.expect(&["first ends", "first dropped", "second"]);
}

pub fn cannot_nest_a_run() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let seen = log.clone();
    let _timer = timer(&event_loop, NOW, move |event_loop, _| {
        seen.push(event_loop.run().unwrap_err());
        seen.push(event_loop.run().unwrap_err());
    });
    event_loop.run().unwrap();
    log.expect(&["the loop is already running"; 2]);
    event_loop.run().unwrap();
}

pub fn may_run_another_loop() {
    let (outer, log) = (Loop::new().unwrap(), Log::default());
    let seen = log.clone();
    let _timer = timer(&outer, NOW, move |_, _| {
        let (inner, seen) = (Loop::new().unwrap(), seen.clone());
        let _timer = timer(&inner, NOW, move |_, _| seen.push("inner"));
        inner.run().unwrap();
    });
    outer.run().unwrap();
    log.expect(&["inner"]);
}

pub fn come_in_the_order_of_the_phases() {
    fn record<H>(log: &Log, name: &'static str) -> impl FnMut(&Loop, &H) + use<H> {
        let log = log.clone();
        move |event_loop, _| {
            log.push(name);
            event_loop.stop();
        }
    }
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let check = Check::new(&event_loop).unwrap();
    check.start(record(&log, "check")).unwrap();
    let signal = Signal::new(&event_loop).unwrap();
    signal.start(SIGNALS[0], record(&log, "signal")).unwrap();
    let prepare = Prepare::new(&event_loop).unwrap();
    prepare.start(record(&log, "prepare")).unwrap();
    let idle = Idle::new(&event_loop).unwrap();
    idle.start(record(&log, "idle")).unwrap();
    raise(SIGNALS[0]);

    event_loop.stop(); // outside `run`, so it does nothing
    event_loop.run().unwrap();
    if cfg!(windows) {
        // There libuv's own watcher hears the signal, and passes it on to the next poll.
        log.expect(&["idle", "prepare", "check"]);
        event_loop.run().unwrap();
    }
    log.expect(&["idle", "prepare", "signal", "check"]);
}

pub fn wait_for_a_delay_counted_from_the_call() {
    let event_loop = Loop::new().unwrap();
    thread::sleep(Duration::from_millis(30));
    let start = Instant::now();
    let _timer = timer(&event_loop, Duration::from_millis(20), |_, _| {});
    event_loop.run().unwrap();
    assert!(start.elapsed() >= Duration::from_millis(20));
}

/// The loop never sleeps here, so a timer fires as soon as libuv thinks that it is due.
pub fn never_come_early() {
    let event_loop = Loop::new().unwrap();
    let (idle, timer) = (
        Idle::new(&event_loop).unwrap(),
        Timer::new(&event_loop).unwrap(),
    );
    idle.start(|_, _| {}).unwrap();
    for round in 0..60 {
        let (start, delay) = (Instant::now(), Duration::from_micros(900 + 37 * round));
        let mut ticks = 0;
        let tick = move |event_loop: &Loop, timer: &Timer| {
            ticks += 1;
            assert!(start.elapsed() >= delay * ticks, "round {round}");
            if round % 2 == 0 || ticks == 2 {
                timer.stop();
                event_loop.stop();
            }
        };
        match round % 2 {
            0 => timer.start(delay, tick).unwrap(),
            _ => timer.start_repeating(delay, tick).unwrap(),
        }
        event_loop.run().unwrap();
        thread::sleep(Duration::from_micros(300));
    }
}

pub fn are_refused_for_signals_that_cannot_be_watched() {
    let event_loop = Loop::new().unwrap();
    let signal = Signal::new(&event_loop).unwrap();
    for number in [
        -1,
        0,
        1000,
        libc::SIGSEGV,
        libc::SIGILL,
        #[cfg(unix)]
        libc::SIGBUS,
    ] {
        // Valgrind complains of a number that is no signal.
        if !(testkit::valgrind::enabled() && [-1, 1000].contains(&number)) {
            let error = signal.start(number, holding(())).unwrap_err();
            assert_eq!(error.kind(), std::io::ErrorKind::InvalidInput);
        }
    }
    event_loop.run().unwrap();
}

/// Before 1.48, libuv ran timers until none was due.
pub fn of_timers_that_are_always_due_starve_nothing() {
    for delay in [0, 1].map(Duration::from_millis) {
        let event_loop = Loop::new().unwrap();
        let again = move |_: &Loop, timer: &Timer| {
            std::thread::sleep(delay * 3);
            timer.restart(delay).unwrap();
        };
        let _timers = [(); 2].map(|()| timer(&event_loop, delay, again));
        let (idle, mut turns) = (safe_uv::Idle::new(&event_loop).unwrap(), 0);
        let each_turn = move |event_loop: &Loop, _: &_| {
            std::thread::sleep(delay);
            turns += 1;
            if turns == 5 {
                event_loop.stop();
            }
        };
        idle.start(each_turn).unwrap();
        event_loop.run().unwrap();
    }
}

pub fn can_be_run_one_turn_at_a_time() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    assert!(!event_loop.is_alive());
    let distant = timer(&event_loop, crate::support::NEVER, |_, _| unreachable!());
    assert!(event_loop.run_nowait().unwrap());
    distant.set_referenced(false);
    let (start, seen, delay) = (
        event_loop.now(),
        log.clone(),
        std::time::Duration::from_millis(20),
    );
    let _soon = timer(&event_loop, delay, move |event_loop, _| {
        seen.push(event_loop.run_nowait().unwrap_err());
    });
    // A turn that did not sleep would take thousands.
    assert!((0..10).any(|_| !event_loop.run_once().unwrap()));
    log.expect(&["the loop is already running"]);
    assert!(event_loop.now() >= start + delay);
}
