//! The three loop watchers, from one template, as in libuv.

use std::{io, ptr};

use libuv_sys2::{
    uv_check_init, uv_check_start, uv_check_stop, uv_check_t, uv_idle_init, uv_idle_start,
    uv_idle_stop, uv_idle_t, uv_prepare_init, uv_prepare_start, uv_prepare_stop, uv_prepare_t,
};

use crate::Loop;
use crate::runtime::callback::Slot;
use crate::runtime::error::check;
use crate::runtime::handle::{Handle, common_methods};

/// Boxed twice, so that the slot moves one word in each iteration and not two.
type Callback<H> = Slot<Box<dyn FnMut(&Loop, &H)>>;

macro_rules! watcher {
    ($(#[$doc:meta])* $name:ident: $raw:ty, $init:ident, $start:ident, $stop:ident) => {
        $(#[$doc])*
        #[must_use = "dropping a handle closes it"]
        pub struct $name(Handle<$raw, Callback<$name>>);

        common_methods!($name);

        impl $name {
            /// Makes a watcher that is not started.
            pub fn new(event_loop: &Loop) -> io::Result<Self> {
                // SAFETY: this is the type's init function, and a borrowed loop is open.
                unsafe { Handle::new(event_loop.raw(), Callback::empty(), |l, raw| $init(l, raw)) }
                    .map(Self)
            }

            /// Calls `callback` once in each iteration. This replaces any earlier
            /// callback, and counts as a stop followed by a start.
            pub fn start<F: FnMut(&Loop, &Self) + 'static>(&self, callback: F) -> io::Result<()> {
                // An active watcher would keep the C callback for the old closure's type.
                self.stop();
                // SAFETY: the watcher is open.
                check(unsafe { $start(self.0.open()?, Some(Self::on_turn::<F>)) })?;
                self.0.state().set(Box::new(Box::new(callback)));
                Ok(())
            }

            /// Stops the calls until the next [`start`](Self::start).
            #[inline]
            pub fn stop(&self) {
                if let Ok(raw) = self.0.open() {
                    // SAFETY: the watcher is open.
                    unsafe { $stop(raw) };
                }
            }

            /// There is one of these for each type of closure, so that the
            /// closure is inlined here. A watcher runs in every iteration.
            unsafe extern "C" fn on_turn<F: FnMut(&Loop, &Self)>(raw: *mut $raw) {
                // SAFETY: only `start` names this function. It passes its own
                // handle, and puts an `F` in the slot at the same time.
                unsafe {
                    Handle::enter(raw, Self, |event_loop, this| {
                        let slot = this.0.state();
                        slot.call(event_loop, |f| (*ptr::from_mut(&mut **f).cast::<F>())(event_loop, this));
                    });
                }
            }
        }
    };
}

watcher! {
    /// Calls back in every iteration, and keeps the poll from sleeping while it is started.
    ///
    /// ```
    /// use safe_uv::{Idle, Loop};
    ///
    /// let event_loop = Loop::new()?;
    /// let (idle, mut pieces) = (Idle::new(&event_loop)?, 1..=3);
    /// idle.start(move |_, idle| match pieces.next() {
    ///     Some(piece) => println!("piece {piece}"),
    ///     None => idle.stop(),
    /// })?;
    /// event_loop.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    Idle: uv_idle_t, uv_idle_init, uv_idle_start, uv_idle_stop
}

watcher! {
    /// Calls back just before each poll. It does not wake the loop.
    ///
    /// ```
    /// use safe_uv::{Loop, Prepare};
    ///
    /// let event_loop = Loop::new()?;
    /// let prepare = Prepare::new(&event_loop)?;
    /// prepare.start(|_, prepare| {
    ///     println!("about to poll");
    ///     prepare.stop();
    /// })?;
    /// event_loop.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    Prepare: uv_prepare_t, uv_prepare_init, uv_prepare_start, uv_prepare_stop
}

watcher! {
    /// Calls back just after each poll. It does not wake the loop.
    ///
    /// ```
    /// use safe_uv::{Check, Loop};
    ///
    /// let event_loop = Loop::new()?;
    /// let check = Check::new(&event_loop)?;
    /// check.start(|_, check| check.stop())?;
    /// // Without an event, the poll would never end.
    /// event_loop.queue_work(|| (), |_, ()| ())?;
    /// event_loop.run()?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    Check: uv_check_t, uv_check_init, uv_check_start, uv_check_stop
}
