//! Jobs on libuv's thread pool.

use std::ffi::c_int;
use std::panic::{self, AssertUnwindSafe};
use std::{io, thread};

use libuv_sys2::{uv_queue_work, uv_work_t};

use crate::runtime::request::Request;
use crate::{Loop, os};

struct Work<Job, T, Done> {
    /// The pool's thread touches these two, and never `done`.
    job: Option<Job>,
    result: Option<thread::Result<T>>,
    done: Done,
}

impl Loop {
    /// Runs `job` on libuv's thread pool, and then `done` on this thread with its result.
    ///
    /// The whole process shares the pool, which has four threads by default. If
    /// `job` panics, `done` is not called and the panic comes out of [`run`](Self::run).
    ///
    /// Dropping the loop waits for a running job. `process::exit` cuts it short,
    /// as it does any thread, and `job` may call that itself.
    pub fn queue_work<Job, T, Done>(&self, job: Job, done: Done) -> io::Result<()>
    where
        Job: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
        Done: FnOnce(&Loop, T) + 'static,
    {
        self.admit_job()?;
        let work = Work::<Job, T, Done> {
            job: Some(job),
            result: None,
            done,
        };
        let (on_pool, on_loop) = (Work::<Job, T, Done>::on_pool, Work::<Job, T, Done>::on_loop);
        Request::<uv_work_t, _>::submit(work, |request| {
            self.inner().jobs.borrow_mut().insert(request.cast());
            // SAFETY: the loop is open, and both callbacks are for this type of request.
            os::submit_job(|| unsafe {
                uv_queue_work(self.raw(), request.cast(), Some(on_pool), Some(on_loop))
            })
        })
    }
}

impl<Job: FnOnce() -> T, T, Done: FnOnce(&Loop, T)> Work<Job, T, Done> {
    unsafe extern "C" fn on_pool(raw: *mut uv_work_t) {
        // SAFETY: nothing else touches these fields until `on_loop`, the job and
        // its result are `Send`, and the loop's drop waits for its requests.
        unsafe {
            let work = &raw mut (*raw.cast::<Request<uv_work_t, Self>>()).owned;
            let job = (*work).job.take();
            (*work).result = job.map(|job| panic::catch_unwind(AssertUnwindSafe(job)));
        }
        os::job_ended();
    }

    unsafe extern "C" fn on_loop(raw: *mut uv_work_t, _status: c_int) {
        // SAFETY: this is the request's last callback.
        unsafe {
            Loop::enter((*raw).loop_, |event_loop| {
                event_loop.inner().jobs.borrow_mut().remove(&raw.cast());
                let work = Request::<uv_work_t, Self>::finish(raw);
                match work.result.filter(|_| !event_loop.is_dropping()) {
                    Some(Ok(value)) => (work.done)(event_loop, value),
                    Some(Err(payload)) => panic::resume_unwind(payload),
                    None => {}
                }
            });
        }
    }
}
