//! Joins the loop of one Node thread, and leaves it when that thread ends.

use std::cell::Cell;
use std::rc::{Rc, Weak};

use js::{Callback, Error, Js, Result, catching};
use safe_uv::Loop;

/// Weak, since the clean-up hook alone decides when the guest is dropped.
#[derive(Clone)]
pub struct Host(Weak<Loop>);

impl Host {
    // ANCHOR: join
    pub fn join(js: Js) -> Result<Self> {
        let env = js.env()?;
        let on_panic = move |payload| env.enter(|_| Err(Error::from_panic(payload)));
        let waiting = Rc::new(Cell::new(None));
        let finished = Rc::clone(&waiting);
        let on_gone = move || drop(finished.take());

        // SAFETY: we link no libuv but Node's. Node runs this loop on this thread,
        // and the hook below keeps it from closing the loop before `on_gone`.
        let guest = unsafe { Loop::guest(js.event_loop()?, on_panic, on_gone) }
            .map_err(|why| Error::Io("cannot join Node's loop".into(), why))?;

        let guest = Rc::new(guest);
        let host = Self(Rc::downgrade(&guest));
        js.on_teardown(move |teardown| {
            waiting.set(Some(teardown));
            drop(guest);
        })?;
        Ok(host)
    }
    // ANCHOR_END: join

    pub fn event_loop(&self) -> Result<Rc<Loop>> {
        let ending = || Error::Other("this thread is ending".into());
        self.0.upgrade().ok_or_else(ending)
    }

    // ANCHOR: compute
    /// Runs `job` on Node's pool, and gives `callback` its result or its panic.
    pub fn compute<F>(&self, job: F, callback: Callback) -> Result<()>
    where
        F: FnOnce() -> u32 + Send + 'static,
    {
        let queued = self.event_loop()?.queue_work(
            || catching(|| Ok(job())),
            move |_, result| callback.report(|js| js.number(result?)),
        );
        queued.map_err(|why| Error::Io("cannot queue a job".into(), why))
    }
    // ANCHOR_END: compute
}
