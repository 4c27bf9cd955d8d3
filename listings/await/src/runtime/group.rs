//! Tasks that belong together.

use std::rc::Rc;

use crate::runtime::mailbox::{Mailbox, Outbox};
use crate::runtime::{budget, executor};

/// Tasks that can be counted, aborted and waited for together, such as a server's connections.
/// It keeps nothing for a task that has ended or panicked. If you drop it, the tasks go on.
///
/// ```
/// use await_uv::{TaskGroup, block_on};
///
/// block_on(async {
///     let clients = TaskGroup::new();
///     clients.spawn(std::future::pending());
///     assert_eq!(clients.len(), 1);
///     clients.abort_all();
///     clients.join().await;
/// })?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TaskGroup(Rc<Mailbox<()>>);

impl TaskGroup {
    /// Makes a group with no tasks.
    pub fn new() -> Self {
        Self(Mailbox::pair().1)
    }

    /// Like [`spawn`](crate::spawn), for a task of this group.
    #[track_caller]
    pub fn spawn(&self, future: impl Future<Output = ()> + 'static) {
        executor::current().spawn(Box::pin(future), Some(Outbox(Rc::clone(&self.0))));
    }

    /// How many of its tasks have not ended.
    pub fn len(&self) -> usize {
        self.0.senders()
    }

    /// Whether all of its tasks have ended.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Has each of its tasks dropped at its next turn. Those that are spawned later run as usual.
    pub fn abort_all(&self) {
        if let Some(runtime) = executor::try_current() {
            runtime
                .members_of(&self.0)
                .into_iter()
                .for_each(|id| runtime.abort(id));
        }
    }

    /// Waits until every task of the group has ended.
    pub async fn join(self) {
        budget::spend().await;
        // Nothing is ever put, so this fails when the last task lets go.
        _ = self.0.take().await;
    }
}

impl Default for TaskGroup {
    fn default() -> Self {
        Self::new()
    }
}
