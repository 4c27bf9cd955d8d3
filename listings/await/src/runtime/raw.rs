//! The way down to `safe_uv`, and from there to libuv.

use std::io;

use safe_uv::Loop;

use crate::runtime::executor;

/// Lends this thread's loop to `body`, to make a `safe_uv` handle or to call [`Loop::as_raw`].
///
/// A callback reaches a task through any waker, such as a channel's. Do not stop
/// the loop: `block_on` would panic, since its future has no result yet.
///
/// ```
/// use await_uv::{block_on, safe_uv::Check, with_loop, yield_now};
///
/// block_on(async {
///     let check = with_loop(Check::new)?;
///     check.start(|_, _| println!("the poll has returned"))?;
///     yield_now().await;
///     Ok::<(), std::io::Error>(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// # Errors
/// Those of `body`, or one if this is called outside `block_on`.
pub fn with_loop<T>(body: impl FnOnce(&Loop) -> io::Result<T>) -> io::Result<T> {
    body(&executor::current_or_error()?.event_loop)
}
