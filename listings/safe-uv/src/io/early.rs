//! What a stream is asked to do while it is connecting.
//!
//! On Unix libuv makes those reads and writes wait. On Windows it refuses them, so they wait here.

use std::cell::{Cell, RefCell};
use std::io;

use crate::kind::Kind;
use crate::{Loop, Stream};

pub(crate) type Write<K> = (Vec<u8>, Box<dyn FnOnce(&Loop, &Stream<K>, io::Result<()>)>);

type Queue<K> = RefCell<Vec<Write<K>>>;

#[derive(Default)]
pub(crate) struct Early<K: Kind> {
    pub connecting: Cell<bool>,
    pub reading: Cell<bool>,
    #[cfg(windows)]
    writes: Queue<K>,
    /// Elsewhere even the alignment of a queue would waste room in each stream.
    #[cfg(not(windows))]
    kind: std::marker::PhantomData<K>,
}

impl<K: Kind> Early<K> {
    #[inline]
    fn writes(&self) -> Option<&Queue<K>> {
        #[cfg(windows)]
        return Some(&self.writes);
        #[cfg(not(windows))]
        return None;
    }

    /// Whether a call has to wait here.
    #[inline]
    pub fn holds_back(&self) -> bool {
        cfg!(windows) && self.connecting.get()
    }

    pub fn keep(&self, write: Write<K>) {
        let writes = self.writes().expect("only Windows holds back");
        writes.borrow_mut().push(write);
    }

    pub fn take_writes(&self) -> Vec<Write<K>> {
        self.writes().map(RefCell::take).unwrap_or_default()
    }

    pub fn queued_bytes(&self) -> usize {
        let total = |writes: &[Write<K>]| writes.iter().map(|write| write.0.len()).sum();
        self.writes().map_or(0, |writes| total(&writes.borrow()))
    }
}
