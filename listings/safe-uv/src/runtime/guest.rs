//! Borrowing a loop that a host owns and runs.

use std::any::Any;
use std::io;
use std::ptr::NonNull;

use libuv_sys2::{uv_loop_t, uv_timer_init, uv_timer_t};

use crate::runtime::event_loop::Inner;
use crate::runtime::handle::{Handle, State};
use crate::runtime::host::{self, Guest};
use crate::{Loop, os};

/// A handle that is never started. It keeps the host from closing the loop under the
/// guest, and ensures that there is a close callback from which to call `on_gone`.
struct Anchor;

impl State for Anchor {
    fn release(&self) {}
}

impl Loop {
    /// Borrows a loop that a host, such as Node or a C program, owns and runs.
    ///
    /// Handles and jobs work as on any loop, but [`run`](Self::run) and
    /// [`Signal::new`](crate::Signal::new) fail, and [`stop`](Self::stop) does nothing.
    /// When a callback or a job panics, `on_panic` gets the payload and the guest carries on.
    ///
    /// Dropping the guest, which a callback may do, closes its handles, cancels the jobs
    /// that have not started, and returns without waiting. Once libuv has given everything
    /// back, a later callback calls `on_gone`. The host may then close its loop. A panic in
    /// either closure is dropped. On Unix your library stays loaded from now on.
    ///
    /// A host that is ending may close every handle itself, as Neovim does. Yours then count as
    /// closed, and new handles and jobs are refused. Dropping them, or the guest, does the rest,
    /// such as [killing a child](crate::Command::kill_on_drop), even after the loop has closed.
    /// Drop the guest outside its callbacks then: if libuv holds nothing, the drop calls `on_gone`.
    ///
    /// # Errors
    /// `AlreadyExists` if this copy of the library has a guest on `host` that has not gone.
    ///
    /// # Safety
    /// - `host` is an initialised loop of the same copy of libuv that this crate calls.
    ///   It is not the [raw loop](Self::as_raw) of a `Loop` from [`new`](Self::new).
    /// - Until `on_gone`, it stays where it is, and only this thread uses it.
    /// - The host leaves the guest's handles alone, even in a `uv_walk`, except that
    ///   on Unix it may close all that are open, in one go and with a null callback.
    /// - The host does not run the loop from inside one of the guest's callbacks.
    pub unsafe fn guest(
        host: *mut uv_loop_t,
        on_panic: impl Fn(Box<dyn Any + Send>) + 'static,
        on_gone: impl FnOnce() + 'static,
    ) -> io::Result<Self> {
        if host::find(host).is_some() {
            let message = "the loop already has a guest";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        os::stay_loaded();
        let guest = Guest::new(host, Box::new(on_panic), Box::new(on_gone));
        let this = Self(NonNull::from(Box::leak(Inner::new(Some(Box::new(guest))))));
        // SAFETY: the guest's last callback unlists it before it frees it. The host's loop is open.
        unsafe {
            let guest = this.inner().guest.as_ref().expect("its guest");
            guest.list(this.0.cast());
            let anchor =
                Handle::<uv_timer_t, _>::new(host, Anchor, |l, raw| uv_timer_init(l, raw))?;
            guest.anchor.set(Some(anchor.open()?.cast()));
            anchor.leave_open();
        }
        Ok(this)
    }

    /// Lets a guest spawn children. Call it only if the host leaves `SIGCHLD` to libuv, as
    /// Node and Neovim do, since a spawn replaces any other handler. Other loops always may.
    pub fn allow_children(&self) {
        self.inner()
            .guest
            .iter()
            .for_each(|guest| guest.may_spawn.set(true));
    }

    /// From now on, a guest's new handles keep the host running only if you say so
    /// with `set_referenced`. On other loops this does nothing.
    pub fn unreference_new_handles(&self) {
        self.inner()
            .guest
            .iter()
            .for_each(|guest| guest.references.set(false));
    }

    /// Refuses a job once a host has closed the guest's handles.
    #[inline]
    pub(crate) fn admit_job(&self) -> io::Result<()> {
        self.inner().guest.as_deref().map_or(Ok(()), Guest::admit)
    }

    /// Refuses `what` to a guest, whose signal handlers, exit hooks and threads could outlive its code.
    pub(crate) fn refuse_guest(&self, what: &str) -> io::Result<()> {
        if self.inner().guest.is_some() {
            let message = format!("{what} belong to the host");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        Ok(())
    }
}
