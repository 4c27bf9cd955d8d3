//! A ticker that keeps to a fixed schedule, however long its callback takes.

use std::cell::{Cell, RefCell};
use std::io;
use std::mem::zeroed;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_update_time,
};
use support::{check, complain, say};

// ANCHOR: tick
#[derive(Debug, PartialEq)]
pub struct Tick {
    /// Tick `n` is due `n` periods after the start. The first is 1.
    pub number: u64,
    /// How many ticks were skipped just before this one.
    pub missed: u64,
}

/// Which tick is due, given the time since the start.
pub struct Schedule {
    period: Duration,
    last: Cell<u64>,
}
// ANCHOR_END: tick

// ANCHOR: schedule
impl Schedule {
    /// # Panics
    /// If `period` is zero.
    pub fn new(period: Duration) -> Self {
        assert!(!period.is_zero(), "a ticker's period must not be zero");
        let last = Cell::new(0);
        Self { period, last }
    }

    /// The latest tick that is due, unless it has been taken already.
    pub fn take(&self, elapsed: Duration) -> Option<Tick> {
        let number = (elapsed.as_nanos() / self.period.as_nanos()) as u64;
        let missed = number.checked_sub(self.last.get() + 1)?;
        self.last.set(number);
        Some(Tick { number, missed })
    }

    /// Milliseconds until the next tick, rounded up.
    pub fn wait(&self, elapsed: Duration) -> u64 {
        let due = self.period.as_nanos() * u128::from(self.last.get() + 1);
        let nanos = due.saturating_sub(elapsed.as_nanos());
        u64::try_from(nanos.div_ceil(1_000_000)).unwrap_or(u64::MAX)
    }
}
// ANCHOR_END: schedule

struct State {
    started: Instant,
    schedule: Schedule,
    on_tick: RefCell<Box<dyn FnMut(Tick) -> ControlFlow<()>>>,
}

/// Ticks until its callback returns `Break`, or until it is dropped.
pub struct Ticker {
    timer: *mut uv_timer_t,
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // SAFETY: nothing else closes this timer, and `drop` runs once.
        unsafe { uv_close(self.timer.cast(), Some(on_close)) };
    }
}

impl Ticker {
    /// Run the loop after dropping the ticker, so that it can finish closing.
    ///
    /// # Panics
    /// If `period` is zero.
    ///
    /// # Safety
    /// `event_loop` is initialised, belongs to this thread, and outlives the
    /// ticker. Nothing else, such as a `uv_walk` callback, closes its timer.
    /// `on_tick` does not run the loop.
    pub unsafe fn start(
        event_loop: *mut uv_loop_t,
        period: Duration,
        on_tick: impl FnMut(Tick) -> ControlFlow<()> + 'static,
    ) -> Self {
        let state = Box::new(State {
            started: Instant::now(),
            schedule: Schedule::new(period),
            on_tick: RefCell::new(Box::new(on_tick)),
        });
        // SAFETY: both allocations stay where they are until `on_close` frees them.
        unsafe {
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, timer), 0);
            (*timer).data = Box::into_raw(state).cast();
            arm(timer);
            Self { timer }
        }
    }
}

// ANCHOR: arm
/// # Safety
/// `timer` is a ticker's timer, and `on_close` has not run.
unsafe fn arm(timer: *mut uv_timer_t) {
    // SAFETY: the timer, its loop and its `State` are live until `on_close`.
    unsafe {
        if uv_is_closing(timer.cast()) != 0 {
            return; // The callback dropped the ticker.
        }
        let state = &*(*timer).data.cast::<State>();
        uv_update_time((*timer).loop_);
        let wait = state.schedule.wait(state.started.elapsed());
        assert_eq!(uv_timer_start(timer, Some(on_timer), wait, 0), 0);
    }
}

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `State` until `on_close` frees it.
    let state = unsafe { &*(*timer).data.cast::<State>() };
    let flow = match state.schedule.take(state.started.elapsed()) {
        Some(tick) => state.on_tick.borrow_mut()(tick),
        None => ControlFlow::Continue(()), // Woken a fraction too soon.
    };
    if flow.is_continue() {
        // SAFETY: `on_close` cannot run until this callback has returned.
        unsafe { arm(timer) };
    }
}
// ANCHOR_END: arm

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}

fn run() -> io::Result<()> {
    let outcome = Rc::new(Cell::new(Ok(())));
    let failure = Rc::clone(&outcome);
    let started = Instant::now();
    let mut calls = 0;
    // ANCHOR: use
    let on_tick = move |Tick { number, missed }| {
        let at = started.elapsed().as_millis();
        if let Err(error) = say(format_args!("tick {number} at {at} ms, {missed} missed")) {
            failure.set(Err(error));
            return ControlFlow::Break(());
        }
        calls += 1;
        match calls {
            3 => sleep(Duration::from_millis(120)),
            6 => return ControlFlow::Break(()),
            _ => sleep(Duration::from_millis(17)),
        }
        ControlFlow::Continue(())
    };
    // ANCHOR_END: use

    // SAFETY: the loop stays at its heap address until it is closed, which is
    // after the ticker has been dropped and has finished closing.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let ticker = Ticker::start(event_loop, Duration::from_millis(50), on_tick);
        uv_run(event_loop, UV_RUN_DEFAULT);
        drop(ticker);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    outcome.replace(Ok(()))
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            complain(format_args!("timer_fixed_rate: {error}"));
            ExitCode::FAILURE
        }
    }
}
