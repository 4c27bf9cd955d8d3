//! Telling the book's tracer about tasks, which libuv knows nothing of. Any other build has none of this.

use std::io::{self, Write};
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// The tracer sets this while it compiles a program.
pub(crate) const IS_ON: bool = option_env!("AWAIT_UV_TRACED").is_some();

pub(crate) enum Event {
    /// This thread's newest async handle belongs to a runtime.
    Entered,
    Spawned,
    Ended,
}

/// Safe code cannot call the tracer's hooks, but they stand in for `write`, and take this out.
pub(crate) fn report(event: Event, task: u64) {
    let words = [
        *b"\0a task\0",
        (event as u64).to_ne_bytes(),
        task.to_ne_bytes(),
    ];
    _ = io::stderr().write(words.as_flattened());
}

/// Reports a task now, and again when it ends or is dropped.
pub(crate) fn follow(
    future: Pin<Box<dyn Future<Output = ()>>>,
) -> Pin<Box<dyn Future<Output = ()>>> {
    struct Alive(u64);
    impl Drop for Alive {
        fn drop(&mut self) {
            report(Event::Ended, self.0);
        }
    }
    static NEXT: AtomicU64 = AtomicU64::new(0);
    let alive = Alive(NEXT.fetch_add(1, Relaxed));
    report(Event::Spawned, alive.0);
    Box::pin(async move {
        let _alive = alive;
        future.await;
    })
}
