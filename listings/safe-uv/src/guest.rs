//! A loop that a host owns and runs.
//!
//! Such a loop is not the start of an `Inner`, and its `data` and its list of handles
//! are the host's. So each thread lists its guests, and each guest lists its handles.

use std::any::Any;
use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libuv_sys2::{uv_handle_t, uv_loop_t};

use crate::event_loop::{Inner, discard};
use crate::handle::close_if_open;
use crate::{Loop, Timer, os};

/// The guests on all threads. While it is 0, a callback pays one load for this module.
static GUESTS: AtomicUsize = AtomicUsize::new(0);

type Link = Cell<Option<NonNull<Inner>>>;

thread_local! {
    /// It has no destructor, so it can be used while its thread ends.
    static FIRST: Link = const { Cell::new(None) };
}

pub(crate) struct Guest {
    pub host: *mut uv_loop_t,
    next: Link,
    /// The handles that dropping the guest has yet to close.
    to_close: RefCell<BTreeSet<*mut uv_handle_t>>,
    /// The handles whose close callbacks have not come.
    handles: Cell<usize>,
    /// How many of the guest's callbacks are on the stack.
    depth: Cell<usize>,
    /// Never started. It keeps the host from closing the loop under the guest,
    /// and ensures that there is a close callback from which to call `on_gone`.
    anchor: OnceCell<Timer>,
    on_panic: Box<dyn Fn(Box<dyn Any + Send>)>,
    on_gone: Box<dyn FnOnce()>,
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
    /// # Errors
    /// `AlreadyExists` if this copy of the library has a guest on `host` that has not gone.
    ///
    /// # Safety
    /// - `host` is an initialised loop of the same copy of libuv that this crate calls.
    ///   It is not the [raw loop](Self::as_raw) of a `Loop` from [`new`](Self::new).
    /// - Until `on_gone`, it stays where it is, and only this thread uses it.
    /// - The host leaves the guest's handles alone, even in a `uv_walk`, and
    ///   does not run the loop from inside one of the guest's callbacks.
    pub unsafe fn guest(
        host: *mut uv_loop_t,
        on_panic: impl Fn(Box<dyn Any + Send>) + 'static,
        on_gone: impl FnOnce() + 'static,
    ) -> io::Result<Self> {
        if find(host).is_some() {
            let message = "the loop already has a guest";
            return Err(io::Error::new(io::ErrorKind::AlreadyExists, message));
        }
        os::stay_loaded();
        let guest = Guest {
            host,
            next: Cell::new(FIRST.get()),
            to_close: RefCell::default(),
            handles: Cell::new(0),
            depth: Cell::new(0),
            anchor: OnceCell::new(),
            on_panic: Box::new(on_panic),
            on_gone: Box::new(on_gone),
        };
        let inner = NonNull::from(Box::leak(Inner::new(Some(Box::new(guest)))));
        FIRST.set(Some(inner));
        GUESTS.fetch_add(1, Relaxed);
        let this = Self(inner);
        let anchor = Timer::new(&this)?;
        // SAFETY: it was listed above.
        unsafe { guest_of(inner) }.anchor.get_or_init(|| anchor);
        Ok(this)
    }

    /// Refuses `what` to a guest, whose signal handlers, exit hooks and threads could outlive its code.
    pub(crate) fn refuse_guest(&self, what: &str) -> io::Result<()> {
        if self.inner().guest.is_some() {
            let message = format!("{what} belong to the host");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        Ok(())
    }

    /// Starts to close whatever is open. The last callback to [`leave`] frees the guest.
    pub(crate) fn close_guest(&self, guest: &Guest) {
        self.inner().dropping.set(true);
        self.cancel_jobs();
        guest.close_handles();
    }
}

impl Guest {
    fn close_handles(&self) {
        for handle in self.to_close.take() {
            // SAFETY: a handle is in the set only until its close callback.
            unsafe { close_if_open(handle) };
        }
    }

    #[cold]
    fn handle_opened(&self, handle: *mut uv_handle_t) {
        self.to_close.borrow_mut().insert(handle);
        self.handles.set(self.handles.get() + 1);
    }

    #[cold]
    pub fn handle_closed(&self, handle: *mut uv_handle_t) {
        self.to_close.borrow_mut().remove(&handle);
        self.handles.set(self.handles.get() - 1);
    }
}

/// Notes a new handle, if its loop is a host's.
#[inline]
pub(crate) fn handle_opened(event_loop: *mut uv_loop_t, handle: *mut uv_handle_t) {
    if let Some(inner) = find(event_loop) {
        // SAFETY: `find` returns only what is listed.
        unsafe { guest_of(inner) }.handle_opened(handle);
    }
}

/// Makes a callback on a loop that may be a host's, whose guest then lives until it returns.
///
/// # Safety
/// As for [`Loop::enter`].
#[cold]
#[inline(never)]
pub(crate) unsafe fn enter(event_loop: *mut uv_loop_t, call: impl FnOnce(NonNull<Inner>)) {
    let guest = find(event_loop);
    // SAFETY: `find` returns only what is listed, and any other loop is the start of an `Inner`.
    unsafe {
        guest.inspect(|&inner| guest_of(inner).depth.update(|depth| depth + 1));
        call(guest.unwrap_or(NonNull::new_unchecked(event_loop.cast())));
        guest.inspect(|&inner| leave(inner));
    }
}

/// Does what `run` and `drop` do after the callbacks of an ordinary loop.
///
/// # Safety
/// [`enter`] has counted a callback of `inner`, which is not used again.
unsafe fn leave(inner: NonNull<Inner>) {
    // SAFETY: it stays listed while its depth is above 0.
    let (shared, guest) = unsafe { (inner.as_ref(), guest_of(inner)) };
    if let Some(payload) = shared.panic.take() {
        contain(|| (guest.on_panic)(payload));
    }
    guest.depth.set(guest.depth.get() - 1);
    if guest.depth.get() > 0 || !shared.dropping.get() {
        return;
    }
    // The callback that dropped the guest still had a `&Loop`, and may have used it.
    guest.close_handles();
    if guest.handles.get() > 0 || !shared.jobs.borrow().is_empty() {
        return;
    }
    FIRST.with(|first| link_to(first, guest.host).set(guest.next.get()));
    GUESTS.fetch_sub(1, Relaxed);
    // SAFETY: the `Loop` has been dropped, and libuv holds nothing that leads here.
    if let Some(guest) = unsafe { Box::from_raw(inner.as_ptr()) }.guest {
        let on_panic = guest.on_panic;
        contain(|| drop(on_panic));
        contain(guest.on_gone);
    }
}

#[inline]
pub(crate) fn find(host: *mut uv_loop_t) -> Option<NonNull<Inner>> {
    #[cold]
    fn search(host: *mut uv_loop_t) -> Option<NonNull<Inner>> {
        FIRST.with(|first| link_to(first, host).get())
    }
    any().then(|| search(host))?
}

/// Whether any loop has a guest. A thread sees its own additions, and has no use for those of others.
#[inline]
pub(crate) fn any() -> bool {
    GUESTS.load(Relaxed) > 0
}

/// The link that leads to the guest of `host`, or else the empty one that ends the list.
fn link_to(mut link: &Link, host: *mut uv_loop_t) -> &Link {
    // SAFETY: these are the links of the list.
    while let Some(guest) = link.get().map(|inner| unsafe { guest_of(inner) }) {
        if guest.host == host {
            break;
        }
        link = &guest.next;
    }
    link
}

/// # Safety
/// `inner` is on this thread's list for as long as the result is used.
unsafe fn guest_of<'a>(inner: NonNull<Inner>) -> &'a Guest {
    // SAFETY: only guests are listed, and each leaves the list before it is freed.
    unsafe { inner.as_ref().guest.as_deref().unwrap_unchecked() }
}

fn contain(body: impl FnOnce()) {
    discard(panic::catch_unwind(AssertUnwindSafe(body)).err());
}
