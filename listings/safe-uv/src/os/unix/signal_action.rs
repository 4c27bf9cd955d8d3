//! Gives a signal back the action that it had before our handler or libuv's replaced it.
//!
//! That is needed when its last watcher stops, and in a forked child,
//! where either handler would report the child's signals to the parent's loop.

use std::cell::Cell;
use std::ffi::c_int;
use std::mem::{self, ManuallyDrop};
use std::ptr;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use libc::{sigaction, sigset_t};

use super::exit::unless_exiting;

/// The earlier action of each signal that is watched, from signal 1 on.
type Actions = [Option<sigaction>; 128];

pub(super) fn earlier_actions() -> MutexGuard<'static, Actions> {
    static EARLIER: Mutex<Actions> = Mutex::new([None; 128]);
    static HOOKS: Once = Once::new();
    // SAFETY: the child's hook makes only calls that are allowed after a fork.
    HOOKS.call_once(|| unsafe {
        libc::pthread_atfork(Some(before_fork), Some(after_fork), Some(in_child));
    });
    EARLIER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `change`, which starts or stops libuv's watcher of `signal` and returns its status.
pub(crate) fn change_watchers(signal: c_int, change: impl FnOnce() -> c_int) -> c_int {
    unless_exiting(|| {
        let mut actions = earlier_actions();
        let earlier = &mut actions[signal as usize - 1];
        let (before, status, after) = (action(signal), change(), action(signal));
        if after.sa_sigaction == libc::SIG_DFL {
            restore(signal, earlier.take());
        } else if after.sa_sigaction != before.sa_sigaction {
            *earlier = Some(before);
        }
        status
    })
}

/// A process inherits its signal mask, and a signal that every thread blocks never arrives.
pub(crate) fn unblock(signal: c_int) {
    // SAFETY: these calls use only `set`, for which zeroes are valid.
    unsafe {
        let mut set = mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, signal);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, ptr::null_mut());
    }
}

pub(super) fn action(signal: c_int) -> sigaction {
    // SAFETY: this only fills in `action`, for which zeroes are valid.
    unsafe {
        let mut action = mem::zeroed();
        sigaction(signal, ptr::null(), &mut action);
        action
    }
}

pub(super) fn restore(signal: c_int, earlier: Option<sigaction>) {
    if let Some(earlier) = earlier {
        // SAFETY: the program had this action for this signal.
        unsafe { sigaction(signal, &earlier, ptr::null_mut()) };
    }
}

/// What a thread holds across its fork: the lock, and the mask to go back to.
type Held = (MutexGuard<'static, Actions>, sigset_t);

thread_local! {
    /// It has no destructor, so it can be used while its thread ends.
    static HELD: Cell<Option<ManuallyDrop<Held>>> = const { Cell::new(None) };
}

/// Blocks every signal, so that none reaches the child before `in_child` has run.
extern "C" fn before_fork() {
    // SAFETY: these calls use only the two sets, for which zeroes are valid.
    let mask = unsafe {
        let (mut all, mut mask) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut mask);
        mask
    };
    HELD.set(Some(ManuallyDrop::new((earlier_actions(), mask))));
}

extern "C" fn in_child() {
    super::catcher::forget_all();
    let mut held = HELD.take();
    if let Some((actions, _)) = held.as_deref_mut() {
        for (signal, earlier) in (1..).zip(actions.iter_mut()) {
            restore(signal, earlier.take());
        }
    }
    HELD.set(held);
    after_fork();
}

extern "C" fn after_fork() {
    if let Some((_lock, mask)) = HELD.take().map(ManuallyDrop::into_inner) {
        // SAFETY: this is the mask that the thread had.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &mask, ptr::null_mut()) };
    }
}
