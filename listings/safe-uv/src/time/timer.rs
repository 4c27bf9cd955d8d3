use std::cell::Cell;
use std::io;
use std::time::Duration;

use libuv_sys2::{
    uv_hrtime, uv_loop_t, uv_now, uv_timer_init, uv_timer_start, uv_timer_stop, uv_timer_t,
    uv_update_time, uv_version,
};

use crate::Loop;
use crate::runtime::callback::{SmallSlot, small_box};
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, common_methods};

type OnTimer = dyn FnMut(&Loop, &Timer);

thread_local! {
    /// Set during a timer's callback on a host's libuv from before 1.48. That runs timers
    /// until none is due, so one that became due meanwhile could hold the loop for good.
    static IN_OPEN_BATCH: Cell<bool> = const { Cell::new(false) };
}

/// Calls back after a delay, once or repeatedly.
///
/// A delay counts from the call, not from the loop's cached time. Its end is rounded
/// up to a whole millisecond of the loop's clock, so a timer may be late but not early.
///
/// ```
/// use safe_uv::{Loop, Timer};
///
/// let event_loop = Loop::new()?;
/// let timer = Timer::new(&event_loop)?;
/// timer.start(std::time::Duration::from_millis(10), |_, _| println!("due"))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct Timer(Handle<uv_timer_t, SmallSlot<OnTimer>>);

common_methods!(Timer);

impl Timer {
    /// Makes a timer that is not started.
    #[inline]
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        // SAFETY: this is the timer's init function, and a borrowed loop is open.
        unsafe {
            Handle::new(event_loop.raw(), SmallSlot::empty(), |l, raw| {
                uv_timer_init(l, raw)
            })
        }
        .map(Self)
    }

    /// Calls `callback` once, after `delay`. This replaces any earlier schedule and callback.
    #[inline]
    pub fn start(
        &self,
        delay: Duration,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<()> {
        self.arm(delay, 0)?;
        self.0.state().set(small_box!(callback));
        Ok(())
    }

    #[inline]
    fn arm(&self, delay: Duration, repeat: u64) -> io::Result<()> {
        let timer = self.0.open()?;
        // SAFETY: the timer is open, and so is its loop.
        check(unsafe {
            let timeout = timeout_for((*timer).loop_, delay);
            uv_timer_start(timer, Some(Self::on_timer), timeout, repeat)
        })
    }

    unsafe extern "C" fn on_timer(raw: *mut uv_timer_t) {
        let call = |event_loop: &Loop, this: &Self| {
            this.0.state().call(event_loop, |f| f(event_loop, this))
        };
        // SAFETY: only `arm` names this function, and it passes a `Timer`'s handle.
        unsafe {
            IN_OPEN_BATCH.replace(uv_version() < 0x01_30_00);
            Handle::enter(raw, Self, call);
            IN_OPEN_BATCH.replace(false);
        }
    }

    /// Calls `callback` after each `period` of at least a millisecond. This replaces any
    /// earlier schedule and callback. Ticks drift, and missed ones are not made up, so tick
    /// number `n` comes no sooner than `n` periods after this call.
    pub fn start_repeating(
        &self,
        period: Duration,
        callback: impl FnMut(&Loop, &Self) + 'static,
    ) -> io::Result<()> {
        let period = period.max(Duration::from_millis(1));
        self.arm(period, milliseconds(period))?;
        self.0.state().set(small_box!(callback));
        Ok(())
    }

    /// Calls the latest callback once, after `delay`. This replaces any earlier schedule.
    pub fn restart(&self, delay: Duration) -> io::Result<()> {
        self.arm(delay, 0)
    }

    /// Cancels the schedule, and keeps the callback for [`restart`](Self::restart).
    pub fn stop(&self) {
        if let Ok(timer) = self.0.open() {
            // SAFETY: the timer is open.
            unsafe { uv_timer_stop(timer) };
        }
    }
}

/// What libuv must add to the loop's clock, so that `delay` passes on the precise one.
///
/// # Safety
/// The loop is open.
#[inline]
unsafe fn timeout_for(event_loop: *mut uv_loop_t, delay: Duration) -> u64 {
    if delay.is_zero() {
        return IN_OPEN_BATCH.get().into();
    }
    // SAFETY: the caller vouches for the loop.
    unsafe {
        let now = Duration::from_nanos(uv_hrtime());
        // The poll measures its sleep from the loop's clock, and would oversleep if that lagged.
        if milliseconds(now) > uv_now(event_loop) + 1 && !IN_OPEN_BATCH.get() {
            uv_update_time(event_loop);
        }
        milliseconds(now.saturating_add(delay)).saturating_sub(uv_now(event_loop))
    }
}

/// Rounds up.
#[inline]
fn milliseconds(duration: Duration) -> u64 {
    let fraction = duration.subsec_nanos().div_ceil(1_000_000);
    duration
        .as_secs()
        .saturating_mul(1000)
        .saturating_add(fraction.into())
}
