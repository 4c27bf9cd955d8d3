//! `primes LIMIT`, counted on the thread pool, with word of how far it has got.

use std::cell::Cell;
use std::mem::zeroed;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use libuv_sys2::{uv_async_init, uv_async_send, uv_async_t, uv_close};

use crate::pool::{count, queue};
use crate::slices::MOST;
use crate::{Reply, free};

// ANCHOR: ends
/// The worker's end. Its handle stays open until the job has finished.
struct Reporter(Arc<AtomicU32>, *mut uv_async_t);

// SAFETY: the pointer is used only for `uv_async_send`, which any thread may call.
unsafe impl Send for Reporter {}

impl Reporter {
    fn report(&self, quarters: u32) {
        self.0.store(quarters, SeqCst);
        // SAFETY: the handle is open.
        assert_eq!(unsafe { uv_async_send(self.1) }, 0);
    }
}

/// The loop's end.
struct Progress {
    reply: Reply,
    quarters: Arc<AtomicU32>,
    told: Cell<u32>,
}

unsafe extern "C" fn on_report(handle: *mut uv_async_t) {
    // SAFETY: `data` points to a `Progress` until `free` runs.
    let progress = unsafe { &*(*handle).data.cast::<Progress>() };
    let quarters = progress.quarters.load(SeqCst);
    for quarter in progress.told.replace(quarters)..quarters {
        progress.reply.send(format!("{}%", 25 * (quarter + 1)));
    }
}
// ANCHOR_END: ends

pub fn primes(reply: Reply, limit: &str) {
    let Some(limit) = reply.number(limit, MOST) else {
        return;
    };
    let (event_loop, quarters) = (reply.client.event_loop(), Arc::new(AtomicU32::new(0)));
    let progress = Progress {
        reply: reply.clone(),
        quarters: quarters.clone(),
        told: Cell::new(0),
    };
    // ANCHOR: job
    // SAFETY: both boxes live until `free`. The handle is closed after the last send.
    unsafe {
        let handle = Box::into_raw(Box::new(zeroed::<uv_async_t>()));
        assert_eq!(uv_async_init(event_loop, handle, Some(on_report)), 0);
        (*handle).data = Box::into_raw(Box::new(progress)).cast();
        let reporter = Reporter(quarters, handle);
        let work = move |stop: &_| {
            let mut found = 0;
            for quarter in 0..4 {
                found += count(limit * quarter / 4..limit * (quarter + 1) / 4, stop);
                reporter.report(quarter + 1);
            }
            format!("{found} primes")
        };
        queue(reply, work, move || {
            on_report(handle);
            uv_close(handle.cast(), Some(free::<uv_async_t, Progress>));
        });
    }
    // ANCHOR_END: job
}
