//! Waiting for a file to change.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io;
use std::path::Path;
use std::rc::Rc;
use std::time::Duration;

use safe_uv::Change;
use safe_uv::fs::Metadata;

use crate::runtime::budget;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::request::Answer;
use crate::with_loop;

/// How many different changes may wait before they become one that names no entry.
const BACKLOG: usize = 256;

/// Watches a file, or the entries of one directory, as [`safe_uv::FsEvent`] does.
///
/// ```
/// use await_uv::{FsEvent, block_on, fs};
///
/// # let folder = tempfile::tempdir()?;
/// let change = block_on(async move {
///     let mut watch = FsEvent::watch(&folder)?;
///     fs::write(folder.path().join("notes"), "hello").await?;
///     watch.changed().await
/// })??;
/// println!("{:?} changed", change.name);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct FsEvent {
    _watch: safe_uv::FsEvent,
    waiting: Rc<RefCell<VecDeque<io::Result<Change>>>>,
    bell: Rc<Mailbox<()>>,
}

impl FsEvent {
    /// Starts to watch `path`, which must exist.
    pub fn watch(path: impl AsRef<Path>) -> io::Result<Self> {
        let (ringer, bell) = Mailbox::pair();
        let waiting = Rc::<RefCell<_>>::default();
        let queue = Rc::clone(&waiting);
        let watch = with_loop(|event_loop| {
            safe_uv::FsEvent::watch(event_loop, path, move |_, _, change| {
                keep(&mut queue.borrow_mut(), change);
                // Not `deliver`, so that the equal changes of one batch count as one.
                ringer.put(());
            })
        })?;
        Ok(Self {
            _watch: watch,
            waiting,
            bell,
        })
    }

    /// Waits for the next change. Dropping the future loses none.
    ///
    /// Equal changes that wait count as one, and over 256 that differ become [`Change::UNKNOWN`].
    pub async fn changed(&mut self) -> io::Result<Change> {
        budget::spend().await;
        loop {
            if let Some(change) = self.waiting.borrow_mut().pop_front() {
                return change;
            }
            self.bell.take().await?;
        }
    }
}

fn keep(waiting: &mut VecDeque<io::Result<Change>>, change: io::Result<Change>) {
    let repeats = |new| waiting.iter().flatten().any(|old| old == new);
    if change.as_ref().is_ok_and(repeats) {
        return;
    }
    if waiting.len() == BACKLOG {
        *waiting = [Ok(Change::UNKNOWN)].into();
    }
    waiting.push_back(change);
}

/// Watches a path by reading its metadata at an interval, as [`safe_uv::FsPoll`] does.
///
/// ```
/// use std::time::Duration;
/// use await_uv::{FsPoll, block_on};
///
/// let found = block_on(async { FsPoll::watch("missing", Duration::from_secs(2))?.changed().await })?;
/// assert_eq!(found.unwrap_err().kind(), std::io::ErrorKind::NotFound);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct FsPoll {
    _watch: safe_uv::FsPoll,
    latest: Answer<Metadata>,
}

impl FsPoll {
    /// Starts to watch `path`, which need not exist.
    pub fn watch(path: impl AsRef<Path>, interval: Duration) -> io::Result<Self> {
        let (outbox, latest) = Mailbox::pair();
        let watch = with_loop(|event_loop| {
            safe_uv::FsPoll::watch(event_loop, path, interval, move |_, _, new| {
                outbox.deliver(new)
            })
        })?;
        Ok(Self {
            _watch: watch,
            latest,
        })
    }

    /// Waits until the answer for the path changes, and returns the latest. After an error,
    /// such as `NotFound`, the polling goes on. Dropping the future loses nothing.
    pub async fn changed(&mut self) -> io::Result<Metadata> {
        budget::spend().await;
        self.latest.take().await?
    }
}
