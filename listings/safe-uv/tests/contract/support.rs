use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use safe_uv::{Loop, Timer};

pub const NOW: Duration = Duration::ZERO;
pub const NEVER: Duration = Duration::MAX;

/// What has happened, in order.
#[derive(Clone, Default)]
pub struct Log(Rc<RefCell<Vec<String>>>);

impl Log {
    pub fn push(&self, event: impl ToString) {
        self.0.borrow_mut().push(event.to_string());
    }

    /// Asserts the events since the last call.
    #[track_caller]
    pub fn expect(&self, events: &[&str]) {
        assert_eq!(self.0.take(), events);
    }

    pub fn on_drop(&self, event: &'static str) -> OnDrop<impl FnMut() + use<>> {
        let log = self.clone();
        OnDrop(move || log.push(event))
    }
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

pub fn timer(
    event_loop: &Loop,
    delay: Duration,
    callback: impl FnMut(&Loop, &Timer) + 'static,
) -> Timer {
    let timer = Timer::new(event_loop).unwrap();
    timer.start(delay, callback).unwrap();
    timer
}

/// A callback that owns `value`, and must never be called.
pub fn holding<T, H>(value: T) -> impl FnMut(&Loop, &H) {
    move |_, _| {
        let _held = &value;
        unreachable!("a callback that should not run");
    }
}

/// Panics without printing, since anything on standard error fails a scenario.
pub fn throw(message: &'static str) {
    panic::resume_unwind(Box::new(message));
}

#[track_caller]
pub fn caught<T>(body: impl FnOnce() -> T) -> &'static str {
    let payload = panic::catch_unwind(AssertUnwindSafe(body)).err();
    *payload.expect("a panic").downcast().expect("a message")
}

/// How many of Rust's allocations are live. Valgrind accounts for libuv's.
pub fn allocations() -> usize {
    LIVE.load(Relaxed)
}

static LIVE: AtomicUsize = AtomicUsize::new(0);

struct Counting;

#[global_allocator]
static ALLOCATOR: Counting = Counting;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(1, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc(layout) }
    }

    /// The default would write the zeroes, which takes many seconds for a block of gigabytes.
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        LIVE.fetch_add(1, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        LIVE.fetch_sub(1, Relaxed);
        // SAFETY: the caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}
