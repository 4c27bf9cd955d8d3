//! The tasks of one thread, and polling those that are ready.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe};
use std::pin::Pin;
use std::rc::Rc;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};
use std::{io, ptr, thread};

use safe_uv::{Idle, Loop, Receiver};
use slab::Slab;

use crate::runtime::budget;
use crate::runtime::mailbox::{Mailbox, Outbox};
use crate::runtime::traced;
use crate::runtime::waker::{Remote, TaskId, TaskWaker, WakeState};
use crate::time::queue::Timers;

/// How long tasks may wake each other before the loop gets a turn.
const SLICE: Duration = Duration::from_micros(200);
/// The clock is read once in so many polls.
const POLLS_PER_READING: u32 = 16;

const OUTSIDE: &str = "this must be called inside await_uv::block_on, or on a guest's thread";

thread_local! {
    /// `Entered` empties this. With no destructor, it still works while a thread ends.
    static CURRENT: RefCell<ManuallyDrop<Option<Rc<Runtime>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

/// What a host does around a batch of polls.
pub(crate) type Around = Box<dyn Fn(&mut dyn FnMut())>;

pub(crate) struct Runtime {
    tasks: RefCell<Slab<Task>>,
    ready: RefCell<VecDeque<TaskId>>,
    /// Those that wait for the next iteration.
    yielded: RefCell<Vec<TaskId>>,
    /// By task, for those whose waker something has cloned. Most have none.
    wakers: RefCell<Vec<Option<Box<TaskWaker>>>>,
    /// Lent to each of the others in turn.
    spare_waker: Cell<Option<Box<TaskWaker>>>,
    /// Started while a task waits for its turn.
    idle: Idle,
    is_idling: Cell<bool>,
    /// Set during a batch, which sees to `idle` when it ends.
    in_batch: Cell<bool>,
    stopped: Cell<bool>,
    /// How many tasks keep the loop running.
    referenced: Cell<usize>,
    around: Option<Around>,
    pub remote: Remote,
    /// Brings wakes from other threads, and is what keeps the loop running.
    receiver: Receiver<Arc<WakeState>>,
    pub timers: Timers,
    pub event_loop: Loop,
}

struct Task {
    /// `None` while it is polled.
    future: Option<Pin<Box<dyn Future<Output = ()>>>>,
    group: Option<Outbox<()>>,
    serial: u32,
    queued: bool,
    aborted: bool,
    referenced: bool,
}

#[inline]
#[track_caller]
pub(crate) fn current() -> Rc<Runtime> {
    try_current().expect(OUTSIDE)
}

pub(crate) fn current_or_error() -> io::Result<Rc<Runtime>> {
    try_current().ok_or_else(|| io::Error::other(OUTSIDE))
}

#[inline]
pub(crate) fn try_current() -> Option<Rc<Runtime>> {
    CURRENT.with_borrow(|current| Option::clone(current))
}

impl Runtime {
    pub fn spawn(
        &self,
        future: Pin<Box<dyn Future<Output = ()>>>,
        group: Option<Outbox<()>>,
    ) -> TaskId {
        let future = match traced::IS_ON {
            true => traced::follow(future),
            false => future,
        };
        let mut tasks = self.tasks.borrow_mut();
        let id = TaskId::new(tasks.vacant_key());
        tasks.insert(Task {
            future: Some(future),
            group,
            serial: id.serial(),
            queued: true,
            aborted: false,
            referenced: true,
        });
        self.count_referenced(true);
        self.ready.borrow_mut().push_back(id);
        self.ask_for_a_turn();
        id
    }

    /// Changes a task, unless it has ended.
    #[inline]
    fn with_task<T>(&self, id: TaskId, change: impl FnOnce(&mut Task) -> T) -> Option<T> {
        let mut tasks = self.tasks.borrow_mut();
        let task = tasks.get_mut(id.index())?;
        (task.serial == id.serial()).then(|| change(task))
    }

    #[inline]
    pub fn schedule(&self, id: TaskId) {
        if self.with_task(id, |task| mem::replace(&mut task.queued, true)) == Some(false) {
            self.ready.borrow_mut().push_back(id);
            self.ask_for_a_turn();
        }
    }

    /// Schedules the task that is being polled, once the loop has had a turn. No wake brings that forward.
    pub fn defer(&self, id: TaskId) {
        if self.with_task(id, |task| mem::replace(&mut task.queued, true)) == Some(false) {
            self.yielded.borrow_mut().push(id);
        }
    }

    pub fn abort(&self, id: TaskId) {
        self.with_task(id, |task| task.aborted = true);
        self.schedule(id);
    }

    pub fn members_of(&self, group: &Mailbox<()>) -> Vec<TaskId> {
        let tasks = self.tasks.borrow();
        let is_member = |task: &Task| task.group.as_ref().is_some_and(|it| ptr::eq(&*it.0, group));
        let members = tasks.iter().filter(|(_, task)| is_member(task));
        members
            .map(|(index, task)| TaskId::of(index, task.serial))
            .collect()
    }

    pub fn set_referenced(&self, id: TaskId, referenced: bool) {
        if self.with_task(id, |task| mem::replace(&mut task.referenced, referenced))
            == Some(!referenced)
        {
            self.count_referenced(referenced);
        }
    }

    #[inline]
    fn count_referenced(&self, more: bool) {
        let before = self.referenced.get();
        self.referenced
            .set(if more { before + 1 } else { before - 1 });
        if before == usize::from(!more) {
            self.receiver.set_referenced(more);
        }
    }

    /// Polls no more tasks, and lets `block_on` return.
    pub fn stop(&self) {
        self.stopped.set(true);
        self.event_loop.stop();
    }

    #[inline]
    fn ask_for_a_turn(&self) {
        if !self.in_batch.get() {
            self.set_idling(true);
        }
    }

    fn set_idling(&self, idling: bool) {
        match (self.is_idling.replace(idling), idling) {
            // It fails only if a host that is ending has closed the handle.
            (false, true) => {
                _ = self
                    .idle
                    .start(|_, _| try_current().iter().for_each(|it| it.on_idle()))
            }
            (true, false) => self.idle.stop(),
            _ => {}
        }
    }

    fn on_idle(&self) {
        self.in_batch.set(true);
        self.ready
            .borrow_mut()
            .extend(self.yielded.borrow_mut().drain(..));
        self.poll_for_a_slice();
        self.end_batch();
    }

    /// Calls `wake`, and at once polls the tasks that it woke. Only for libuv's
    /// callbacks, where no task is being polled and nothing is borrowed.
    #[inline]
    pub fn wake_and_poll(&self, wake: impl FnOnce()) {
        let waiting = self.ready.borrow().len();
        self.in_batch.set(true);
        wake();
        if waiting == 0 {
            self.poll_for_a_slice();
        } else {
            // The others get one slice in each iteration, not one for each event.
            let mut woken = self.ready.borrow_mut().split_off(waiting);
            self.wrapped(|| woken.drain(..).for_each(|id| self.poll(id)));
            self.ready.borrow_mut().append(&mut woken); // The host may have panicked first.
        }
        self.end_batch();
    }

    fn end_batch(&self) {
        self.in_batch.set(false);
        self.set_idling(!self.ready.borrow().is_empty() || !self.yielded.borrow().is_empty());
    }

    fn poll_for_a_slice(&self) {
        let (mut polls, mut start, mut is_over) = (0, None, false);
        // What the host does after a batch may spawn more.
        while !is_over && !self.ready.borrow().is_empty() {
            is_over = true;
            self.wrapped(|| {
                loop {
                    let Some(id) = self.ready.borrow_mut().pop_front() else {
                        return is_over = false;
                    };
                    self.poll(id);
                    polls += 1;
                    if polls % POLLS_PER_READING == 0 {
                        let now = Instant::now();
                        if now - *start.get_or_insert(now) >= SLICE {
                            return;
                        }
                    }
                }
            });
        }
    }

    #[inline]
    fn wrapped(&self, mut batch: impl FnMut()) {
        match &self.around {
            None => batch(),
            Some(around) => contain(|| around(&mut batch)).unwrap_or(()),
        }
    }

    fn poll(&self, id: TaskId) {
        let take = |task: &mut Task| {
            task.queued = false;
            Some((task.future.take()?, task.aborted))
        };
        if self.stopped.get() {
            return;
        }
        let Some((mut future, aborted)) = self.with_task(id, take).flatten() else {
            return;
        };
        let own = self
            .wakers
            .borrow_mut()
            .get_mut(id.index())
            .and_then(Option::take);
        let waker =
            own.unwrap_or_else(|| TaskWaker::lend(self.spare_waker.take(), id, &self.remote));
        budget::refill();
        let is_pending =
            !aborted && contain(|| waker.poll(id, future.as_mut())) == Some(Poll::Pending);
        if !waker.has_clones() {
            self.spare_waker.set(Some(waker));
        } else if is_pending {
            let mut wakers = self.wakers.borrow_mut();
            if wakers.len() <= id.index() {
                wakers.resize_with(id.index() + 1, || None);
            }
            wakers[id.index()] = Some(waker);
        }
        let mut tasks = self.tasks.borrow_mut();
        // A guest that is dropped during the poll has no tasks left.
        let ended = match tasks
            .get_mut(id.index())
            .filter(|task| task.serial == id.serial())
        {
            Some(task) if is_pending => return task.future = Some(future),
            Some(_) => Some(tasks.remove(id.index())),
            None => None,
        };
        drop(tasks);
        contain(|| drop(future));
        if ended.is_some_and(|task| task.referenced) {
            self.count_referenced(false);
        }
    }
}

/// A panic ends only `body`. The panic hook has reported it by then.
#[inline]
pub(crate) fn contain<T>(body: impl FnOnce() -> T) -> Option<T> {
    let discard =
        |payload| panic::catch_unwind(AssertUnwindSafe(|| drop(payload))).map_err(mem::forget);
    panic::catch_unwind(AssertUnwindSafe(body))
        .map_err(discard)
        .ok()
}

/// While this exists, its thread has a runtime.
pub(crate) struct Entered(pub Rc<Runtime>);

pub(crate) fn enter(event_loop: Loop, around: Option<Around>) -> io::Result<Entered> {
    if try_current().is_some() {
        return Err(io::Error::other(
            "this thread is already in block_on, or has a guest",
        ));
    }
    let (sender, receiver) = safe_uv::channel(&event_loop, |_, _, state: Arc<WakeState>| {
        if let Some(runtime) = try_current() {
            runtime.wake_and_poll(|| runtime.schedule(state.arrive()));
        }
    })?;
    receiver.set_referenced(false);
    let runtime = Rc::new(Runtime {
        tasks: RefCell::default(),
        ready: RefCell::default(),
        yielded: RefCell::default(),
        wakers: RefCell::default(),
        spare_waker: Cell::new(None),
        idle: Idle::new(&event_loop)?,
        is_idling: Cell::new(false),
        in_batch: Cell::new(false),
        stopped: Cell::new(false),
        referenced: Cell::new(0),
        around,
        remote: Arc::new(sender),
        receiver,
        timers: Timers::new(),
        event_loop,
    });
    if traced::IS_ON {
        traced::report(traced::Event::Entered, 0);
    }
    CURRENT.set(ManuallyDrop::new(Some(Rc::clone(&runtime))));
    Ok(Entered(runtime))
}

impl Drop for Entered {
    fn drop(&mut self) {
        self.0.stopped.set(true);
        // A task's destructor may spawn another, or panic. Two panics at once would abort.
        let mut outcome = Ok(());
        while !self.0.tasks.borrow().is_empty() {
            for (_, task) in self.0.tasks.take() {
                match outcome.is_ok() && !thread::panicking() {
                    true => outcome = panic::catch_unwind(AssertUnwindSafe(|| drop(task))),
                    false => _ = contain(|| drop(task)),
                }
            }
        }
        drop(ManuallyDrop::into_inner(CURRENT.take()));
        outcome.unwrap_or_else(|payload| panic::resume_unwind(payload));
    }
}
