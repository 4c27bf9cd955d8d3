//! Waking a task. Our own futures keep only its id, and need no atomic operation.

use std::cell::Cell;
use std::num::NonZeroU32;
use std::pin::Pin;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use safe_uv::Sender;

use crate::runtime::executor;

/// The way to a runtime from another thread.
pub(crate) type Remote = Arc<Sender<Arc<WakeState>>>;

thread_local! {
    /// It goes on counting from one runtime to the next, so that an old id finds no task.
    static SERIAL: Cell<NonZeroU32> = const { Cell::new(NonZeroU32::MIN) };
    /// The waker's address and the id of the task that is being polled.
    static POLLED: Cell<(*const (), Option<TaskId>)> = const { Cell::new((ptr::null(), None)) };
}

/// A place among the tasks, and a number that tells its holders apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TaskId(u32, NonZeroU32);

impl TaskId {
    #[inline]
    pub fn new(index: usize) -> Self {
        let serial = SERIAL.get();
        SERIAL.replace(serial.checked_add(1).unwrap_or(NonZeroU32::MIN));
        Self::of(index, serial.get())
    }

    #[inline]
    pub fn of(index: usize, serial: u32) -> Self {
        Self(
            index.try_into().expect("too many tasks"),
            serial.try_into().expect("a serial"),
        )
    }

    /// The task that is being polled.
    #[inline]
    pub fn polled() -> Option<Self> {
        POLLED.get().1
    }

    /// The task that `context` wakes, unless a combinator has put in a waker of its own.
    #[inline]
    pub fn behind(context: &Context) -> Option<Self> {
        let (waker, id) = POLLED.get();
        id.filter(|_| waker == context.waker().data())
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    #[inline]
    pub fn serial(self) -> u32 {
        self.1.get()
    }
}

/// Whoever waits for one of our futures, on this thread.
pub(crate) enum Waiter {
    Task(TaskId),
    Other(Waker),
}

impl Waiter {
    #[inline]
    pub fn of(context: &Context) -> Self {
        TaskId::behind(context).map_or_else(|| Self::Other(context.waker().clone()), Self::Task)
    }

    #[inline]
    pub fn wake(self) {
        match self {
            Self::Task(id) => executor::try_current()
                .iter()
                .for_each(|runtime| runtime.schedule(id)),
            Self::Other(waker) => _ = executor::contain(|| waker.wake()),
        }
    }
}

/// A task's `Waker`, for everyone else's futures.
pub(crate) struct TaskWaker {
    state: Arc<WakeState>,
    waker: Waker,
}

pub(crate) struct WakeState {
    /// It changes only while the waker has no clones.
    id: AtomicU64,
    /// Set while a wake from another thread is on its way.
    sent: AtomicBool,
    remote: Remote,
}

impl TaskWaker {
    #[inline]
    pub fn lend(spare: Option<Box<Self>>, id: TaskId, remote: &Remote) -> Box<Self> {
        let this = spare.unwrap_or_else(|| {
            let (id, sent, remote) = (
                AtomicU64::new(0),
                AtomicBool::new(false),
                Arc::clone(remote),
            );
            let state = Arc::new(WakeState { id, sent, remote });
            Box::new(Self {
                waker: Arc::clone(&state).into(),
                state,
            })
        });
        let packed = u64::from(id.0) << 32 | u64::from(id.serial());
        this.state.id.store(packed, Ordering::Relaxed);
        this
    }

    #[inline]
    pub fn has_clones(&self) -> bool {
        Arc::strong_count(&self.state) > 2
    }

    #[inline]
    pub fn poll(&self, id: TaskId, future: Pin<&mut dyn Future<Output = ()>>) -> Poll<()> {
        struct Polled;
        impl Drop for Polled {
            #[inline]
            fn drop(&mut self) {
                POLLED.replace((ptr::null(), None));
            }
        }
        POLLED.replace((self.waker.data(), Some(id)));
        let _until_the_end = Polled;
        future.poll(&mut Context::from_waker(&self.waker))
    }
}

impl WakeState {
    fn id(&self) -> TaskId {
        let packed = self.id.load(Ordering::Relaxed);
        TaskId::of((packed >> 32) as usize, packed as u32)
    }

    /// Takes delivery of a wake from another thread.
    pub fn arrive(&self) -> TaskId {
        // A swap, to see what was written before each wake that this one stands for.
        self.sent.swap(false, Ordering::AcqRel);
        self.id()
    }
}

impl Wake for WakeState {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        match executor::try_current() {
            Some(runtime) if Arc::ptr_eq(&runtime.remote, &self.remote) => {
                runtime.schedule(self.id())
            }
            _ if self.sent.swap(true, Ordering::AcqRel) => {}
            // An error means that the loop has gone, and the task with it.
            _ => _ = self.remote.send(Arc::clone(self)),
        }
    }
}
