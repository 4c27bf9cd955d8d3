//! A place for a closure that may replace itself while it runs.

use std::cell::Cell;
use std::ops::DerefMut;

use smallbox::{SmallBox, space::S1};

use crate::Loop;
use crate::runtime::handle::State;

/// The callback of a handle of type `H` whose events carry nothing.
pub(crate) type Callback<H> = Slot<dyn FnMut(&Loop, &H)>;

/// A slot that holds a closure of one word without allocating, for handles that come by the thousand.
pub(crate) type SmallSlot<F> = SlotFor<SmallBox<F, S1>>;

/// Wraps a closure for a `SmallSlot`. A larger one goes in a `Box` first, since a `SmallBox`
/// would leak an allocation of its own if the closure's destructor panicked.
macro_rules! small_box {
    ($closure:ident) => {
        if size_of_val(&$closure) <= size_of::<usize>() {
            smallbox::smallbox!($closure)
        } else {
            smallbox::smallbox!(Box::new($closure))
        }
    };
}
pub(crate) use small_box;

// ANCHOR: slot
pub(crate) type Slot<F> = SlotFor<Box<F>>;
pub(crate) struct SlotFor<P>(Cell<Option<P>>);

impl<P: DerefMut> SlotFor<P> {
    /// Moves the closure out for the length of the call, so that nothing it
    /// does can free it. Afterwards it goes back, unless it has been replaced.
    #[inline]
    pub fn call(&self, event_loop: &Loop, call: impl FnOnce(&mut P::Target)) {
        let Some(mut closure) = self.0.take() else {
            return;
        };
        // A guard of its own, so that the closure goes back even if it panics.
        event_loop.guard(|| call(&mut closure));
        if let Some(replacement) = self.0.replace(Some(closure)) {
            self.restore(replacement);
        }
    }

    #[cold]
    #[inline(never)]
    fn restore(&self, replacement: P) {
        self.set(replacement);
    }
}
// ANCHOR_END: slot

impl<P> SlotFor<P> {
    pub fn empty() -> Self {
        Self(Cell::new(None))
    }

    /// The old closure's destructor runs here, and may do anything, even drop the loop.
    /// So call this last, after every use of libuv.
    #[inline]
    pub fn set(&self, closure: P) {
        if let Some(old) = self.0.replace(Some(closure)) {
            drop(old);
        }
    }
}

impl<P> State for SlotFor<P> {
    #[inline]
    fn release(&self) {
        if let Some(closure) = self.0.take() {
            drop(closure);
        }
    }
}
