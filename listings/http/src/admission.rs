//! How many clients fit, how long each may take, and who gives way.

use std::cell::Cell;
use std::rc::Weak;
use std::time::{Duration, Instant};
use std::{io, iter};

use await_uv::timeout;
use cap_std::fs::Dir;
use futures::future::AbortHandle;

use crate::{CHUNK, GRACE, MAX_CONNECTIONS, MAX_SAVED};

/// How many connections there are descriptors for, found by borrowing them all for a moment.
/// This blocks: Linux can take tens of milliseconds to grow the table of descriptors.
pub fn capacity(root: Dir) -> io::Result<usize> {
    /// For the listener, libuv's spare, clients that wait for a place, and the pool's running jobs.
    const RESERVE: usize = 12;
    let copies = iter::repeat_with(|| root.try_clone()).take(RESERVE + 2 * MAX_CONNECTIONS);
    let free: Vec<Dir> = copies.map_while(Result::ok).collect();
    match free.len().saturating_sub(RESERVE) / 2 {
        0 => Err(io::Error::other("the limit on open files is too low")),
        count => Ok(count),
    }
}

/// Ends the connection that can best be spared, if it has had its time.
pub fn evict_one(places: &[Weak<Place>]) -> bool {
    let waits = places.iter().filter_map(Weak::upgrade);
    let waits = waits.filter_map(|place| Some((place.waiting.get()?, place)));
    match waits.min_by_key(|(wait, _)| *wait) {
        Some(((_, safe_until), place)) if safe_until <= Instant::now() => {
            place.abort.abort();
            true
        }
        _ => false,
    }
}

/// What a client is to do next. Those that owe input are the first to give way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ClientTo {
    Send,
    Read,
}

/// One connection's share of the server, and its clock.
pub struct Place {
    patience: Duration,
    /// When the slowest client that we allow would have read all that we have written.
    caught_up: Cell<Instant>,
    /// What the task is waiting for, and until when it keeps its place in a full server.
    waiting: Cell<Option<(ClientTo, Instant)>>,
    abort: AbortHandle,
}

impl Place {
    pub fn new(patience: Duration, abort: AbortHandle) -> Self {
        Self {
            patience,
            caught_up: Cell::new(Instant::now()),
            waiting: Cell::new(None),
            abort,
        }
    }

    /// Gives the client time to read `count` more bytes.
    pub fn allow_for(&self, count: usize) {
        let earned = self.patience.mul_f64(count as f64 / CHUNK as f64);
        let now = Instant::now();
        let caught_up = self.caught_up.get().max(now) + earned;
        self.caught_up
            .set(caught_up.min(now + self.patience * MAX_SAVED));
    }

    /// Every wait for the client goes through here.
    pub async fn wait<T>(&self, what: ClientTo, future: impl Future<Output = T>) -> io::Result<T> {
        let now = Instant::now();
        let grace = match what {
            ClientTo::Send => GRACE,
            ClientTo::Read => self.patience,
        };
        self.waiting.set(Some((what, now + grace)));
        let saved = self.caught_up.get().saturating_duration_since(now);
        let outcome = timeout(saved + self.patience, future).await;
        self.waiting.set(None);
        outcome
    }
}
