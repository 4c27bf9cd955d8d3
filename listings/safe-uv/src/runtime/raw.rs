//! The way down to libuv, for whatever is not wrapped.

use libuv_sys2::uv_loop_t;

use crate::Loop;

impl Loop {
    /// The raw loop, for [`sys`](crate::sys). It is valid on this thread until the loop is dropped.
    ///
    /// # On the loop
    /// You may read its time and metrics, walk its handles, and use its `data`. You may not
    /// run, stop or close it, or turn on io_uring for its files. A [guest](Self::guest) returns
    /// its host's loop, where the host's rules apply and the drop leaves your handles alone.
    ///
    /// # Handles of your own
    /// You may add any, in memory that starts as zeros, and their `data` is yours.
    /// Close them as in any raw program. If one is still open when the loop is dropped, the
    /// drop closes it with no callback, and you may free it after the drop has returned.
    ///
    /// # Requests of your own
    /// The loop's drop waits for them all, and makes their callbacks and your close callbacks.
    /// Those must then add no handle and no request. The drop does not cancel your work
    /// on the pool, and the contract's promises about `process::exit` do not cover that work.
    ///
    /// Any raw callback may use this crate's types. A panic in one aborts the process.
    ///
    /// # This crate's handles
    /// Each has an `as_raw`, except a channel's receiver and the standard streams.
    /// The pointer is valid while the handle is open. You may call libuv's
    /// getters, set options such as keep-alive, and start a request with a callback of your own.
    /// You may not close, start or stop the handle, write to its fields, `data` included,
    /// or close its descriptor or give that to another handle.
    ///
    /// ```
    /// use safe_uv::{Loop, sys};
    ///
    /// unsafe extern "C" fn on_timer(_: *mut sys::uv_timer_t) {
    ///     println!("a raw timer on a safe loop");
    /// }
    ///
    /// let event_loop = Loop::new()?;
    /// // SAFETY: the timer starts as zeros, and is freed after the loop's drop has closed it.
    /// unsafe {
    ///     let timer = Box::into_raw(Box::new(std::mem::zeroed::<sys::uv_timer_t>()));
    ///     sys::uv_timer_init(event_loop.as_raw(), timer);
    ///     sys::uv_timer_start(timer, Some(on_timer), 1, 0);
    ///     event_loop.run()?;
    ///     drop(event_loop);
    ///     drop(Box::from_raw(timer));
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn as_raw(&self) -> *mut uv_loop_t {
        self.raw()
    }
}
