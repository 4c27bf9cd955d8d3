//! What a stream is asked to do while it is connecting.
//!
//! On Unix libuv makes those reads and writes wait. On Windows it refuses them, so they wait here.

use std::cell::{Cell, RefCell};
use std::io;

use crate::kind::Kind;
use crate::{Loop, Stream};

pub(crate) type Write<K> = (Vec<u8>, Box<dyn FnOnce(&Loop, &Stream<K>, io::Result<()>)>);

/// Elsewhere a queue would only waste room in each stream.
const QUEUES: usize = cfg!(windows) as usize;

#[derive(Default)]
pub(crate) struct Early<K: Kind> {
    pub connecting: Cell<bool>,
    pub reading: Cell<bool>,
    writes: [RefCell<Vec<Write<K>>>; QUEUES],
}

impl<K: Kind> Early<K> {
    /// Whether a call has to wait here.
    #[inline]
    pub fn holds_back(&self) -> bool {
        cfg!(windows) && self.connecting.get()
    }

    pub fn keep(&self, write: Write<K>) {
        let writes = self.writes.first().expect("only Windows holds back");
        writes.borrow_mut().push(write);
    }

    pub fn take_writes(&self) -> Vec<Write<K>> {
        self.writes.iter().flat_map(RefCell::take).collect()
    }

    pub fn queued_bytes(&self) -> usize {
        let total = |writes: &[Write<K>]| writes.iter().map(|write| write.0.len()).sum();
        self.writes
            .first()
            .map_or(0, |writes| total(&writes.borrow()))
    }
}
