//! The loop: running it, carrying panics out of it, and tearing it down.

use std::any::Any;
use std::cell::{Cell, RefCell, UnsafeCell};
use std::collections::BTreeSet;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::{self, NonNull};
use std::rc::{Rc, Weak};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{fmt, io, thread};

use libuv_sys2::{
    uv_cancel, uv_loop_alive, uv_loop_close, uv_loop_init, uv_loop_t, uv_now, uv_req_t,
    uv_req_type_UV_WORK as UV_WORK, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE, uv_stop,
    uv_walk,
};

use crate::os;
use crate::runtime::closing::close_any;
use crate::runtime::error::check;
use crate::runtime::host::{self, Guest};

/// An event loop.
///
/// Dropping it closes every handle that is still open, and drops every
/// callback without calling it. It waits for jobs that are running, and cancels the rest.
///
/// ```
/// use safe_uv::Loop;
///
/// let event_loop = Loop::new()?;
/// event_loop.queue_work(|| 6 * 7, |_, answer| assert_eq!(answer, 42))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub struct Loop(pub(crate) NonNull<Inner>);

/// `raw` comes first, so a `*mut uv_loop_t` is also a pointer to this.
#[repr(C)]
pub(crate) struct Inner {
    raw: UnsafeCell<MaybeUninit<uv_loop_t>>,
    running: Cell<bool>,
    /// The first panic of this run.
    pub panic: Cell<Option<Box<dyn Any + Send>>>,
    pub dropping: Cell<bool>,
    /// The requests on the pool that have not reported back.
    pub jobs: RefCell<BTreeSet<*mut uv_req_t>>,
    /// Lent to each read in turn.
    pub read_buffer: Cell<Vec<u8>>,
    /// What all the handles of one type share.
    shared: RefCell<Vec<Weak<dyn Any>>>,
    /// Set if a host owns the loop, which leaves `raw` unused.
    pub guest: Option<Box<Guest>>,
}

impl Loop {
    /// Makes a loop. This fails when the process is out of descriptors.
    pub fn new() -> io::Result<Self> {
        // On Unix the first init makes a pipe for the whole process, and aborts if it cannot.
        // It has taken four descriptors at most by then, so see that four are free.
        static PIPE_IS_MADE: AtomicBool = AtomicBool::new(false);
        if cfg!(unix) && !PIPE_IS_MADE.load(Ordering::Relaxed) {
            drop((io::pipe()?, io::pipe()?));
        }
        os::prepare_for_exit();
        let inner = Box::into_raw(Inner::new(None));
        // SAFETY: the loop is at its final address. A failed init keeps no pointer to it.
        unsafe {
            check(uv_loop_init(inner.cast())).inspect_err(|_| drop(Box::from_raw(inner)))?;
            PIPE_IS_MADE.store(true, Ordering::Relaxed);
            Ok(Self(NonNull::new_unchecked(inner)))
        }
    }

    /// Runs callbacks until nothing is left to wait for, or until [`stop`](Self::stop).
    ///
    /// # Errors
    /// If this loop is already running, which means that the caller is one of its callbacks,
    /// or if it is a [guest](Self::guest).
    ///
    /// # Panics
    /// With the first panic of a callback or a job, once that iteration has finished.
    pub fn run(&self) -> io::Result<()> {
        self.run_in(UV_RUN_DEFAULT as u8)
    }

    fn run_in(&self, mode: u8) -> io::Result<()> {
        if self.inner().guest.is_some() {
            return Err(io::Error::other("only the host may run its loop"));
        }
        if self.inner().running.replace(true) {
            return Err(io::Error::other("the loop is already running"));
        }
        // SAFETY: the loop is open, belongs to this thread and was not running.
        unsafe { uv_run(self.raw(), mode.into()) };
        self.inner().running.set(false);
        match self.inner().panic.take() {
            Some(payload) => panic::resume_unwind(payload),
            None => Ok(()),
        }
    }

    /// Runs one iteration, which sleeps if nothing is ready, and says whether the loop is still
    /// [alive](Self::is_alive). It may call none of your callbacks. It fails and panics as `run` does.
    ///
    /// ```
    /// let event_loop = safe_uv::Loop::new()?;
    /// let (timer, start) = (safe_uv::Timer::new(&event_loop)?, event_loop.now());
    /// timer.start(std::time::Duration::from_millis(5), |_, _| {})?;
    /// while event_loop.run_once()? {}
    /// assert!(event_loop.now() > start);
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn run_once(&self) -> io::Result<bool> {
        self.run_in(UV_RUN_ONCE as u8).map(|()| self.is_alive())
    }

    /// Like [`run_once`](Self::run_once), but never sleeps.
    pub fn run_nowait(&self) -> io::Result<bool> {
        self.run_in(UV_RUN_NOWAIT as u8).map(|()| self.is_alive())
    }

    /// Whether there is a request, a closing handle, or an active and referenced one to wait for.
    pub fn is_alive(&self) -> bool {
        // SAFETY: a borrowed loop is open.
        unsafe { uv_loop_alive(self.raw()) != 0 }
    }

    /// The loop's cached clock, in whole milliseconds from an arbitrary start.
    /// It is read when the loop wakes or a timer starts, so it cannot time a callback.
    pub fn now(&self) -> Duration {
        // SAFETY: a borrowed loop is open.
        Duration::from_millis(unsafe { uv_now(self.raw()) })
    }

    /// Makes [`run`](Self::run) return at the end of this iteration. Nothing is
    /// closed, and a later `run` carries on. Outside `run`, this does nothing.
    pub fn stop(&self) {
        self.inner().stop();
    }

    #[inline]
    pub(crate) fn raw(&self) -> *mut uv_loop_t {
        match &self.inner().guest {
            None => self.0.as_ptr().cast(),
            Some(guest) => guest.host,
        }
    }

    #[inline]
    pub(crate) fn inner(&self) -> &Inner {
        // SAFETY: it lives until `drop`, and all that changes in it is in a cell.
        unsafe { self.0.as_ref() }
    }

    /// This loop's one `T`, which is made if nothing holds one.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub(crate) fn shared<T: Any>(
        &self,
        make: impl FnOnce() -> io::Result<Rc<T>>,
    ) -> io::Result<Rc<T>> {
        let all = &self.inner().shared;
        if let Some(found) = all
            .borrow()
            .iter()
            .find_map(|each| each.upgrade()?.downcast().ok())
        {
            return Ok(found);
        }
        make().inspect(|made| all.borrow_mut().push(Rc::downgrade(made) as _))
    }

    pub(crate) fn is_dropping(&self) -> bool {
        self.inner().dropping.get()
    }

    /// The way from libuv back into Rust: runs `body`, and keeps a panic for `run`.
    ///
    /// # Safety
    /// `raw` is the loop that is making the current callback.
    #[inline]
    pub(crate) unsafe fn enter(raw: *mut uv_loop_t, body: impl FnOnce(&Loop)) {
        let call = |inner| {
            let this = ManuallyDrop::new(Self(inner));
            this.guard(|| body(&this));
        };
        // SAFETY: a loop with no guest is ours. `run` or `drop` is up the stack, and keeps it alive.
        unsafe {
            if host::any() {
                enter_guest(raw, call);
            } else {
                call(NonNull::new_unchecked(raw.cast()));
            }
        }
    }

    #[inline(always)]
    pub(crate) fn guard(&self, body: impl FnOnce()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(body)) {
            self.inner().keep_panic(payload);
        }
    }

    /// Takes the requests that have not started off the pool's queue. Each still gets its callback.
    fn cancel_jobs(&self) {
        for &job in self.inner().jobs.borrow().iter() {
            // SAFETY: a request is in the set only until its callback frees it.
            if os::unless_exiting(|| unsafe { uv_cancel(job) == 0 && (*job).type_ == UV_WORK }) {
                os::job_ended(); // Other requests end in their callbacks.
            }
        }
    }
}

impl Inner {
    pub fn new(guest: Option<Box<Guest>>) -> Box<Self> {
        Box::new(Self {
            raw: UnsafeCell::new(MaybeUninit::zeroed()),
            running: Cell::new(false),
            panic: Cell::new(None),
            dropping: Cell::new(false),
            jobs: RefCell::default(),
            read_buffer: Cell::default(),
            shared: RefCell::default(),
            guest,
        })
    }

    #[cold]
    fn keep_panic(&self, payload: Box<dyn Any + Send>) {
        let earlier = self.panic.replace(Some(payload));
        if earlier.is_some() {
            discard(self.panic.replace(earlier));
        }
        self.stop();
    }

    fn stop(&self) {
        if self.running.get() {
            // SAFETY: the loop is open.
            unsafe { uv_stop(self.raw.get().cast()) };
        }
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        if self.inner().running.get() || os::pool_is_gone() {
            return; // `exit` is dropping thread-locals, and we cannot wait.
        }
        self.inner().dropping.set(true);
        self.cancel_jobs();
        if let Some(guest) = &self.inner().guest {
            let abandoned = guest.abandoned();
            guest.close_handles(); // Its last callback frees it.
            for handle in abandoned {
                // SAFETY: libuv is done with it, and closing it has put our callback back.
                unsafe { (*os::private::close_callback(handle)).expect("a callback")(handle) };
            }
            return;
        }
        // SAFETY: the loop is not running. From here on no callback is given
        // a `&Loop`, so no handle or request can be added.
        let inner = unsafe {
            uv_walk(self.raw(), Some(close_any), ptr::null_mut());
            while uv_loop_close(self.raw()) != 0 {
                uv_run(self.raw(), UV_RUN_ONCE);
            }
            Box::from_raw(self.0.as_ptr())
        };
        // Something that a callback had captured may have panicked as it was dropped.
        match inner.panic.take() {
            Some(payload) if !thread::panicking() => panic::resume_unwind(payload),
            unwanted => discard(unwanted),
        }
    }
}

/// Makes a callback on a loop that may be a host's. For
/// a guest, it then does what `run` and `drop` do after callbacks.
///
/// # Safety
/// As for [`Loop::enter`].
#[cold]
#[inline(never)]
unsafe fn enter_guest(raw: *mut uv_loop_t, call: impl FnOnce(NonNull<Inner>)) {
    // SAFETY: a loop with no guest is the start of an `Inner`. A guest lives while its depth is
    // above 0, and is freed only once its `Loop` has gone and libuv holds nothing that leads to it.
    unsafe {
        let Some(guest) = host::find(raw).map(|guest| guest.as_ref()) else {
            return call(NonNull::new_unchecked(raw.cast()));
        };
        let owner = guest.owner.get().cast::<Inner>();
        guest.depth.update(|depth| depth + 1);
        call(owner);
        let inner = owner.as_ref();
        if let Some(payload) = inner.panic.take() {
            contain(|| (guest.on_panic)(payload));
        }
        guest.depth.update(|depth| depth - 1);
        // The callback that dropped the guest still had a `&Loop`, and may have made a handle.
        let is_over = guest.depth.get() == 0 && inner.dropping.get() && guest.close_handles();
        if is_over && inner.jobs.borrow().is_empty() {
            guest.unlist();
            let guest = Box::from_raw(owner.as_ptr()).guest.expect("its guest");
            let on_panic = guest.on_panic;
            contain(|| drop(on_panic));
            contain(guest.on_gone);
        }
    }
}

fn contain(body: impl FnOnce()) {
    discard(panic::catch_unwind(AssertUnwindSafe(body)).err());
}

/// Drops a panic's payload, whose own destructor may panic with another.
fn discard(mut payload: Option<Box<dyn Any + Send>>) {
    while payload.is_some() {
        payload = panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).err();
    }
}

impl fmt::Debug for Loop {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Loop")
            .field("running", &self.inner().running.get())
            .finish()
    }
}
