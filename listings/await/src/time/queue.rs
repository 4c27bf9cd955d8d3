//! All the sleeps of a runtime, on one libuv timer.
//!
//! Those that end within the same tick share a bucket, so the map stays small however many there are.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use safe_uv::{Loop, Timer};
use slab::Slab;

use crate::runtime::executor::{self, Runtime};
use crate::runtime::waker::Waiter;

/// An eighth of libuv's millisecond, so that rounding up to both adds little.
const TICK_NANOS: u32 = 125_000;
const TICKS_PER_SECOND: u64 = 8000;

/// What a sleep holds while it waits.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Ticket {
    /// A sleep may outlive its runtime, or move to another thread.
    runtime: u64,
    tick: u64,
    place: usize,
    /// How many times the timer had fired.
    sweeps: u64,
}

pub(crate) struct Timers {
    id: u64,
    start: Instant,
    buckets: RefCell<BTreeMap<u64, Slab<Waiter>>>,
    spare: Cell<Slab<Waiter>>,
    /// How many times the timer has fired, and the tick that it last reached.
    swept: Cell<(u64, u64)>,
    /// The tick at which it will fire. A sleep that is dropped leaves this alone, which costs less.
    due: Cell<u64>,
    timer: OnceCell<Timer>,
}

impl Timers {
    pub fn new() -> Self {
        static RUNTIMES: AtomicU64 = AtomicU64::new(0);
        Self {
            id: RUNTIMES.fetch_add(1, Relaxed),
            start: Instant::now(),
            buckets: RefCell::default(),
            spare: Cell::default(),
            swept: Cell::new((0, 0)),
            due: Cell::new(u64::MAX),
            timer: OnceCell::new(),
        }
    }

    /// Wakes `waiter` at `deadline`. With none, it does so in the loop's next timer phase.
    #[inline]
    pub fn wait(&self, event_loop: &Loop, deadline: Option<Instant>, waiter: Waiter) -> Ticket {
        let tick = deadline.map_or(0, |deadline| self.tick_of(deadline) + 1);
        let mut buckets = self.buckets.borrow_mut();
        let place = buckets
            .entry(tick)
            .or_insert_with(|| self.spare.take())
            .insert(waiter);
        self.fire_by(event_loop, tick);
        Ticket {
            runtime: self.id,
            tick,
            place,
            sweeps: self.swept.get().0,
        }
    }

    /// `None` for a ticket of another runtime.
    #[inline]
    pub fn has_fired(&self, ticket: Ticket) -> Option<bool> {
        let (sweeps, reached) = self.swept.get();
        (ticket.runtime == self.id).then_some(ticket.sweeps < sweeps && ticket.tick <= reached)
    }

    /// The caller drops the waiter, whose destructor may do anything.
    #[inline]
    pub fn cancel(&self, ticket: Ticket) -> Option<Waiter> {
        if self.has_fired(ticket)? {
            return None;
        }
        let mut buckets = self.buckets.borrow_mut();
        let Entry::Occupied(mut bucket) = buckets.entry(ticket.tick) else {
            return None;
        };
        let waiter = bucket.get_mut().try_remove(ticket.place);
        if bucket.get().is_empty() {
            let mut empty = bucket.remove();
            empty.clear();
            self.spare.set(empty);
        }
        waiter
    }

    #[inline]
    fn tick_of(&self, time: Instant) -> u64 {
        let since = time.saturating_duration_since(self.start);
        let whole = since.as_secs().min(u32::MAX.into()) * TICKS_PER_SECOND;
        whole + u64::from(since.subsec_nanos() / TICK_NANOS)
    }

    #[inline]
    fn fire_by(&self, event_loop: &Loop, tick: u64) {
        if tick < self.due.get() {
            self.due.set(tick);
            let make = || Timer::new(event_loop).expect("a timer needs only memory");
            let timer = self.timer.get_or_init(make);
            timer.set_referenced(false);
            let delay = Duration::from_micros(tick * u64::from(TICK_NANOS / 1000));
            let delay = delay.saturating_sub(self.start.elapsed());
            // It fails only if a host that is ending has closed the handle.
            _ = timer.start(delay, |_, _| {
                executor::try_current()
                    .iter()
                    .for_each(|it| Self::sweep(it))
            });
        }
    }

    fn sweep(runtime: &Runtime) {
        let this = &runtime.timers;
        let reached = this.tick_of(Instant::now());
        this.swept.set((this.swept.get().0 + 1, reached));
        this.due.set(u64::MAX);
        let later = this.buckets.borrow_mut().split_off(&(reached + 1));
        if let Some(&next) = later.keys().next() {
            this.fire_by(&runtime.event_loop, next);
        }
        let due = this.buckets.replace(later).into_values().flatten();
        runtime.wake_and_poll(|| due.for_each(|(_, waiter)| waiter.wake()));
    }
}

/// A combinator polls a sleep that outlives its runtime only if that has been woken.
impl Drop for Timers {
    fn drop(&mut self) {
        let waiting = self.buckets.take().into_values().flatten();
        waiting.for_each(|(_, waiter)| waiter.wake());
    }
}
