//! `primes LIMIT`, counted on the thread pool.

use std::ffi::c_int;
use std::mem::zeroed;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libuv_sys2::{uv_queue_work, uv_work_t};

use crate::Reply;
use crate::slices::{MOST, is_prime};

// ANCHOR: primes
pub fn primes(reply: Reply, limit: &str) {
    if let Some(limit) = reply.number(limit, MOST) {
        let work = move |stop: &_| format!("{} primes", count(0..limit, stop));
        queue(reply, work, || {});
    }
}

pub fn count(numbers: std::ops::Range<u32>, stop: &AtomicBool) -> usize {
    let wanted = numbers.take_while(|_| !stop.load(Relaxed));
    wanted.filter(|&number| is_prime(number)).count()
}
// ANCHOR_END: primes

// ANCHOR: queue
struct Job {
    work: Box<dyn FnMut() -> String + Send>,
    answer: String,
    /// These two are not `Send`, so the worker must leave them alone.
    reply: Reply,
    after: Box<dyn FnOnce()>,
}

/// Calls `work` on the pool. Back on the loop, it calls `after` and finishes the command.
pub fn queue(
    reply: Reply,
    mut work: impl FnMut(&AtomicBool) -> String + Send + 'static,
    after: impl FnOnce() + 'static,
) {
    let (event_loop, stop) = (reply.client.event_loop(), Arc::new(AtomicBool::new(false)));
    let raised = stop.clone();
    reply.when_over(move || raised.store(true, Relaxed));
    let job = Job {
        work: Box::new(move || work(&stop)),
        answer: String::new(),
        reply,
        after: Box::new(after),
    };
    // SAFETY: both boxes live until `on_done`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*request).data = Box::into_raw(Box::new(job)).cast();
        let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_done));
        assert_eq!(status, 0);
    }
}
// ANCHOR_END: queue

// ANCHOR: callbacks
unsafe extern "C" fn on_work(request: *mut uv_work_t) {
    // SAFETY: these two fields are `Send`, and are this thread's alone until `on_done`.
    unsafe {
        let job = (*request).data.cast::<Job>();
        let answer = catch_unwind(AssertUnwindSafe(&mut (*job).work));
        (*job).answer = answer.unwrap_or_else(|_| "error: the job panicked".into());
    }
}

unsafe extern "C" fn on_done(request: *mut uv_work_t, _: c_int) {
    // SAFETY: both boxes came from `queue`, and the worker has finished with them.
    let job = unsafe { Box::from_raw(Box::from_raw(request).data.cast::<Job>()) };
    (job.after)();
    job.reply.finish(job.answer);
}
// ANCHOR_END: callbacks
