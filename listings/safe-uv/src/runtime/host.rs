//! The records of loops that a host owns.
//!
//! Such a loop's `data` and its list of handles are the host's. So
//! each thread lists its guests, and each guest lists its handles.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::io;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use libuv_sys2::{uv_handle_t, uv_loop_t, uv_unref};

use crate::os::private::has_finished_closing;
use crate::runtime::closing::{by_host, close_if_open};

/// The guests on all threads. While it is 0, a callback pays one load for this module.
static GUESTS: AtomicUsize = AtomicUsize::new(0);

type Link = Cell<Option<NonNull<Guest>>>;

thread_local! {
    /// It has no destructor, so it can be used while its thread ends.
    static FIRST: Link = const { Cell::new(None) };
}

pub(crate) struct Guest {
    pub host: *mut uv_loop_t,
    /// The state of the `Loop` that holds this.
    pub owner: Cell<NonNull<()>>,
    /// How many of the guest's callbacks are on the stack.
    pub depth: Cell<usize>,
    pub on_panic: Box<dyn Fn(Box<dyn Any + Send>)>,
    pub on_gone: Box<dyn FnOnce()>,
    /// Whether a new handle keeps the host running.
    pub references: Cell<bool>,
    pub may_spawn: Cell<bool>,
    /// A handle that only the guest's drop closes, until that has.
    pub anchor: Cell<Option<*mut uv_handle_t>>,
    evicted: Cell<bool>,
    next: Link,
    /// The handles that dropping the guest has yet to close.
    to_close: RefCell<BTreeSet<*mut uv_handle_t>>,
    /// The handles whose close callbacks have not come.
    handles: Cell<usize>,
}

impl Guest {
    pub fn new(
        host: *mut uv_loop_t,
        on_panic: Box<dyn Fn(Box<dyn Any + Send>)>,
        on_gone: Box<dyn FnOnce()>,
    ) -> Self {
        Self {
            host,
            owner: Cell::new(NonNull::dangling()),
            depth: Cell::new(0),
            on_panic,
            on_gone,
            references: Cell::new(true),
            may_spawn: Cell::new(false),
            anchor: Cell::new(None),
            evicted: Cell::new(false),
            next: Cell::new(None),
            to_close: RefCell::default(),
            handles: Cell::new(0),
        }
    }

    /// # Safety
    /// This stays where it is until [`unlist`](Self::unlist).
    pub unsafe fn list(&self, owner: NonNull<()>) {
        self.owner.set(owner);
        self.next.set(FIRST.replace(Some(self.into())));
        GUESTS.fetch_add(1, Relaxed);
    }

    pub fn unlist(&self) {
        FIRST.with(|first| link_to(first, self.host).set(self.next.get()));
        GUESTS.fetch_sub(1, Relaxed);
    }

    /// Whether the host has closed our handles. It may have closed its loop too.
    fn is_evicted(&self) -> bool {
        // SAFETY: the anchor is forgotten before it can be freed.
        self.evicted.get() || self.anchor.get().is_some_and(|it| unsafe { by_host(it) })
    }

    /// Says whether a handle or a job may be added.
    #[cold]
    pub fn admit(&self) -> io::Result<()> {
        match self.is_evicted() {
            true => Err(io::Error::other("the host is closing its loop")),
            false => Ok(()),
        }
    }

    /// The handles that the host has closed completely, for which libuv will make no callback.
    /// In a callback there are none to be sure of, since libuv may be halfway through one.
    pub fn abandoned(&self) -> Vec<*mut uv_handle_t> {
        if !self.is_evicted() || self.depth.get() > 0 {
            return Vec::new();
        }
        let handles = self.to_close.borrow();
        // SAFETY: a handle is in the set only until its close callback.
        let is_over = |&handle: &_| unsafe { has_finished_closing(handle) };
        handles.iter().copied().filter(is_over).collect()
    }

    /// Starts to close whatever is open, and says whether libuv has given every handle back.
    pub fn close_handles(&self) -> bool {
        self.evicted.set(self.is_evicted());
        self.anchor.set(None);
        for handle in self.to_close.take() {
            // SAFETY: a handle is in the set only until its close callback.
            unsafe { close_if_open(handle) };
        }
        self.handles.get() == 0
    }

    /// # Safety
    /// The handle is open.
    #[cold]
    pub unsafe fn handle_opened(&self, handle: *mut uv_handle_t) {
        self.to_close.borrow_mut().insert(handle);
        self.handles.set(self.handles.get() + 1);
        if !self.references.get() {
            // SAFETY: the caller vouches for the handle.
            unsafe { uv_unref(handle) };
        }
    }

    #[cold]
    pub fn handle_closed(&self, handle: *mut uv_handle_t) {
        self.to_close.borrow_mut().remove(&handle);
        self.handles.set(self.handles.get() - 1);
    }
}

#[inline]
pub(crate) fn find(host: *mut uv_loop_t) -> Option<NonNull<Guest>> {
    #[cold]
    fn search(host: *mut uv_loop_t) -> Option<NonNull<Guest>> {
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
    // SAFETY: a guest lives for as long as it is listed.
    while let Some(guest) = link.get().map(|guest| unsafe { guest.as_ref() }) {
        if guest.host == host {
            break;
        }
        link = &guest.next;
    }
    link
}
