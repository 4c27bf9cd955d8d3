//! Long work in slices on an idle handle: counts primes, and still answers Ctrl-C.

use std::cell::{Cell, RefCell};
use std::env;
use std::ffi::c_int;
use std::io;
use std::mem::zeroed;
use std::ops::ControlFlow;
use std::process::ExitCode;
use std::rc::Rc;
use std::time::{Duration, Instant};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_signal_init,
    uv_signal_start, uv_signal_t, uv_unref,
};
use support::{check, complain, say, unblock};

// ANCHOR: start
/// How long a job may keep the loop from polling, give or take one step.
const SLICE: Duration = Duration::from_millis(2);

struct Job {
    step: RefCell<Box<dyn FnMut() -> ControlFlow<()>>>,
}

/// Calls `step` again and again, between polls, until it returns `Break`.
///
/// # Safety
/// `event_loop` is initialised, and belongs to this thread. `step` does not run the
/// loop, and nothing else closes the job's handle.
unsafe fn in_slices(event_loop: *mut uv_loop_t, step: impl FnMut() -> ControlFlow<()> + 'static) {
    let step = RefCell::new(Box::new(step) as Box<_>);
    // SAFETY: both allocations stay where they are until `on_job_closed` frees them.
    unsafe {
        let idle = Box::into_raw(Box::new(zeroed::<uv_idle_t>()));
        // libuv documents that neither call can fail, given a callback.
        assert_eq!(uv_idle_init(event_loop, idle), 0);
        (*idle).data = Box::into_raw(Box::new(Job { step })).cast();
        assert_eq!(uv_idle_start(idle, Some(on_slice)), 0);
    }
}
// ANCHOR_END: start

// ANCHOR: slice
unsafe extern "C" fn on_slice(idle: *mut uv_idle_t) {
    // SAFETY: `data` points to a `Job` until `on_job_closed` frees it.
    let job = unsafe { &*(*idle).data.cast::<Job>() };
    let deadline = Instant::now() + SLICE;
    while job.step.borrow_mut()().is_continue() {
        if Instant::now() >= deadline {
            return;
        }
    }
    // SAFETY: closing stops the handle, so this runs once.
    unsafe { uv_close(idle.cast(), Some(on_job_closed)) };
}

unsafe extern "C" fn on_job_closed(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Job>()));
        drop(Box::from_raw(handle.cast::<uv_idle_t>()));
    }
}
// ANCHOR_END: slice

// ANCHOR: search
#[derive(Default)]
struct Search {
    next: Cell<u32>,
    found: Cell<u32>,
    interrupted: Cell<bool>,
}

impl Search {
    /// Tests one number.
    fn step(&self, limit: u32) -> ControlFlow<()> {
        let n = self.next.get();
        if n == limit || self.interrupted.get() {
            return ControlFlow::Break(());
        }
        if n >= 2 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor)) {
            self.found.set(self.found.get() + 1);
        }
        self.next.set(n + 1);
        ControlFlow::Continue(())
    }
}

unsafe extern "C" fn on_interrupt(signal: *mut uv_signal_t, _: c_int) {
    // SAFETY: `data` holds a count of the `Rc` until `on_signal_closed` releases it.
    let search = unsafe { &*(*signal).data.cast::<Search>() };
    search.interrupted.set(true);
}
// ANCHOR_END: search

unsafe extern "C" fn on_signal_closed(handle: *mut uv_handle_t) {
    // SAFETY: each came from its `into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Rc::from_raw((*handle).data.cast::<Search>()));
        drop(Box::from_raw(handle.cast::<uv_signal_t>()));
    }
}

/// Leaves every handle that it opens closing.
///
/// # Safety
/// `event_loop` is initialised, and belongs to this thread.
unsafe fn count_primes(event_loop: *mut uv_loop_t, limit: u32) -> io::Result<Rc<Search>> {
    let search = Rc::new(Search::default());
    // SAFETY: the handle is freed at once if init fails, and otherwise by `on_signal_closed`.
    unsafe {
        let signal = Box::into_raw(Box::new(zeroed::<uv_signal_t>()));
        if let Err(error) = check(uv_signal_init(event_loop, signal)) {
            drop(Box::from_raw(signal));
            return Err(error);
        }
        // ANCHOR: run
        (*signal).data = Rc::into_raw(search.clone()).cast_mut().cast();
        uv_unref(signal.cast());
        let ready = check(uv_signal_start(signal, Some(on_interrupt), libc::SIGINT))
            .inspect(|()| unblock(&[libc::SIGINT]))
            .and_then(|()| say("counting; Ctrl-C stops early"));
        if ready.is_ok() {
            let search = search.clone();
            in_slices(event_loop, move || search.step(limit));
            uv_run(event_loop, UV_RUN_DEFAULT);
        }
        uv_close(signal.cast(), Some(on_signal_closed));
        // ANCHOR_END: run
        ready.map(|()| search)
    }
}

fn run(limit: u32) -> io::Result<ExitCode> {
    // SAFETY: the loop stays at its heap address until it is closed, or has failed to open.
    let search = unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let search = count_primes(event_loop, limit);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        search?
    };
    let (found, reached) = (search.found.get(), search.next.get());
    say(format_args!("primes below {reached}: {found}"))?;
    // A shell reports 130 for a program that Ctrl-C has ended.
    Ok(ExitCode::from(if reached < limit { 130 } else { 0 }))
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let limit = match &arguments[..] {
        [] => Some(100_000),
        [limit] => limit.to_str().and_then(|limit| limit.parse().ok()),
        _ => None,
    };
    let Some(limit) = limit else {
        complain(format_args!(
            "usage: watcher_slices [LIMIT], from 0 to {}",
            u32::MAX
        ));
        return ExitCode::from(2);
    };
    run(limit).unwrap_or_else(|error| {
        complain(format_args!("watcher_slices: {error}"));
        ExitCode::FAILURE
    })
}
