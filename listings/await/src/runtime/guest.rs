//! Tasks on a loop that a host owns and runs.

use std::{fmt, io};

use safe_uv::Loop;

use crate::runtime::executor::{self, Entered};

/// A runtime on a host's loop, such as Node's or Neovim's.
///
/// While it exists, everything in this crate works anywhere on its thread as it does inside
/// [`block_on`](crate::block_on), so a function that the host calls can [`spawn`](crate::spawn).
/// The exceptions are what [`Loop::guest`] leaves to the host: signals, terminals,
/// the standard streams, and children unless you have called [`Loop::allow_children`].
///
/// - A pending task keeps the host running, unless it has [opted
///   out](crate::JoinHandle::set_referenced). Sockets and timers do not. As in Node,
///   a job, a connect or a write that is under way does.
/// - Tasks that are always ready give the host a turn about every 200 µs.
/// - Dropping the guest drops its tasks and closes its handles. Then the loop's `on_gone` says so.
///
/// ```
/// use await_uv::safe_uv::{Loop, sys};
///
/// // SAFETY: only this thread uses the default loop, and it runs until the guest has gone.
/// unsafe {
///     let host = sys::uv_default_loop();
///     let borrowed = Loop::guest(host, drop, || println!("gone"))?;
///     let guest = await_uv::Guest::new(borrowed, |polls| polls())?;
///     let task = await_uv::spawn(await_uv::sleep(std::time::Duration::from_millis(5)));
///     sys::uv_run(host, sys::uv_run_mode_UV_RUN_DEFAULT);
///     assert!(task.is_finished());
///
///     drop(guest);
///     sys::uv_run(host, sys::uv_run_mode_UV_RUN_DEFAULT);
///     assert_eq!(sys::uv_loop_close(host), 0);
/// }
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a guest drops its tasks"]
pub struct Guest {
    _entered: Entered,
}

impl Guest {
    /// Starts a runtime on a loop from [`Loop::guest`].
    ///
    /// `around` is given each batch of polls, and must call it once. There a host can open
    /// a scope that all of them share. It may spawn tasks, but must not run the loop.
    ///
    /// # Errors
    /// If this thread is in `block_on` or already has a guest.
    pub fn new(event_loop: Loop, around: impl Fn(&mut dyn FnMut()) + 'static) -> io::Result<Self> {
        event_loop.unreference_new_handles();
        let _entered = executor::enter(event_loop, Some(Box::new(around)))?;
        Ok(Self { _entered })
    }
}

impl fmt::Debug for Guest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Guest").finish_non_exhaustive()
    }
}
