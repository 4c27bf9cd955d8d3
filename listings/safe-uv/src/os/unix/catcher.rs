//! A signal handler of our own, which counts signals and wakes async handles.
//!
//! libuv's handler will not do. It drops every kind of signal once one kind has filled the
//! loop's pipe, and its last watcher leaves the default action, which may end the process.

use std::ffi::c_int;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::SeqCst};
use std::{io, iter, mem, ptr, thread};

use libuv_sys2::{uv_async_send, uv_async_t};

use super::signal_action::{action, earlier_actions, restore};

/// A list that the handler reads without a lock. The lock of `earlier_actions` covers changes.
static FIRST: AtomicPtr<Entry> = AtomicPtr::new(ptr::null_mut());
/// How many handlers are reading the list.
static READERS: AtomicUsize = AtomicUsize::new(0);

struct Entry {
    signal: c_int,
    count: *const AtomicUsize,
    handle: *mut uv_async_t,
    next: AtomicPtr<Entry>,
}

/// Catches a signal for as long as it exists.
pub(crate) struct Catcher(*mut Entry);

impl Catcher {
    /// For each `signal`, adds one to `count` and wakes `handle`.
    ///
    /// # Safety
    /// The catcher is dropped before `count` is, and before `handle` starts to close.
    pub unsafe fn new(
        signal: c_int,
        count: &AtomicUsize,
        handle: *mut uv_async_t,
    ) -> io::Result<Self> {
        let mut actions = earlier_actions();
        let next = AtomicPtr::new(FIRST.load(SeqCst));
        let this = Self(Box::into_raw(Box::new(Entry {
            signal,
            count,
            handle,
            next,
        })));
        FIRST.store(this.0, SeqCst);
        // SAFETY: zeroes are a valid action, and `on_signal` makes only calls that a handler may.
        let (status, before) = unsafe {
            let (mut ours, mut before): (libc::sigaction, _) = mem::zeroed();
            (ours.sa_sigaction, ours.sa_flags) = (handler(), libc::SA_RESTART);
            libc::sigfillset(&mut ours.sa_mask);
            (libc::sigaction(signal, &ours, &mut before), before)
        };
        let result = (status == 0)
            .then_some(())
            .ok_or_else(io::Error::last_os_error);
        if result.is_ok() && before.sa_sigaction != handler() {
            actions[signal as usize - 1] = Some(before);
        }
        drop(actions);
        result.map(|()| this)
    }
}

impl Drop for Catcher {
    fn drop(&mut self) {
        let mut actions = earlier_actions();
        // SAFETY: we hold the lock. The entry is freed once no handler can have seen it.
        unsafe {
            let Entry {
                signal, ref next, ..
            } = *self.0;
            let mut links = iter::once(&FIRST).chain(entries().map(|entry| &entry.next));
            // A forked child starts with an empty list.
            if let Some(link) = links.find(|link| link.load(SeqCst) == self.0) {
                let is_last = entries().filter(|entry| entry.signal == signal).count() == 1;
                if is_last && action(signal).sa_sigaction == handler() {
                    restore(signal, actions[signal as usize - 1].take());
                }
                link.store(next.load(SeqCst), SeqCst);
            }
            while READERS.load(SeqCst) > 0 {
                thread::yield_now();
            }
            drop(Box::from_raw(self.0));
        }
    }
}

/// For a forked child, which must not wake its parent's loops.
pub(super) fn forget_all() {
    FIRST.store(ptr::null_mut(), SeqCst);
    READERS.store(0, SeqCst);
}

/// # Safety
/// The caller holds the lock, or is counted in `READERS`, for as long as it uses the entries.
unsafe fn entries<'a>() -> impl Iterator<Item = &'a Entry> {
    // SAFETY: no entry is freed meanwhile.
    let follow = |link: &AtomicPtr<Entry>| unsafe { link.load(SeqCst).as_ref() };
    iter::successors(follow(&FIRST), move |entry| follow(&entry.next))
}

fn handler() -> libc::sighandler_t {
    on_signal as *const () as _
}

extern "C" fn on_signal(signal: c_int) {
    let interrupted_errno = errno::errno();
    READERS.fetch_add(1, SeqCst);
    // SAFETY: we are counted, and a listed entry has a count and an open handle.
    // libuv allows a send from a signal handler.
    unsafe {
        for entry in entries().filter(|entry| entry.signal == signal) {
            (*entry.count).fetch_add(1, SeqCst);
            uv_async_send(entry.handle);
        }
    }
    READERS.fetch_sub(1, SeqCst);
    errno::set_errno(interrupted_errno);
}
