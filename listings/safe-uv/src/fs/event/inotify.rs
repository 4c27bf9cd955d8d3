//! Changes straight from inotify, a few in each iteration.
//!
//! libuv's handle reads until there are none, which a busy writer makes for ever. It also
//! hides an overflow of the kernel's queue, and calls a file by the first name that it was given.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString, c_int};
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::rc::Rc;

use libc::{
    IN_ATTRIB, IN_CREATE, IN_DELETE, IN_DELETE_SELF, IN_ISDIR, IN_MODIFY, IN_MOVE, IN_MOVE_SELF,
    inotify_event,
};
use libuv_sys2::{uv_async_init, uv_async_t};

use super::{Change, FsEvent, OnChange};
use crate::fs::path::to_c;
use crate::runtime::callback::Slot;
use crate::runtime::handle::{Handle, Link, State};
use crate::{Loop, Poll, Ready};

const WRITTEN: u32 = IN_ATTRIB | IN_MODIFY;
const RENAMED: u32 = IN_CREATE | IN_DELETE | IN_DELETE_SELF | IN_MOVE | IN_MOVE_SELF;

/// It is never woken. It only keeps the loop running, and closes with it.
pub(super) type Raw = uv_async_t;

pub(super) struct Watching {
    inotify: Rc<Inotify>,
    /// The kernel's number for the file, which all of its watches share.
    number: c_int,
    own_name: Option<OsString>,
    callback: Slot<OnChange>,
}

/// One for each loop, since a user may have only 128.
struct Inotify {
    poll: Poll,
    /// By number, and then by the address of the state.
    watches: RefCell<BTreeMap<(c_int, usize), Link<Raw, Watching>>>,
}

pub(super) fn watch(
    event_loop: &Loop,
    path: &Path,
    callback: Box<OnChange>,
) -> io::Result<FsEvent> {
    let (inotify, name) = (event_loop.shared(|| Inotify::new(event_loop))?, to_c(path)?);
    // SAFETY: the name is a C string.
    let number = checked(unsafe {
        libc::inotify_add_watch(inotify.descriptor(), name.as_ptr(), WRITTEN | RENAMED)
    })?;
    // `Path`'s own methods would skip a last part that is `.`.
    let mut parts = path.as_os_str().as_bytes().split(|&byte| byte == b'/');
    let own_name = parts.rfind(|part| !part.is_empty()).map(OsStr::from_bytes);
    let state = Watching {
        inotify,
        number,
        own_name: own_name.map(OsStr::to_owned),
        callback: Slot::empty(),
    };
    state.callback.set(callback);
    // SAFETY: this is the async handle's init function, and a borrowed loop is open.
    let handle = unsafe {
        Handle::new(event_loop.raw(), state, |l, raw| {
            uv_async_init(l, raw, None)
        })
    }?;
    let state = handle.state();
    state
        .inotify
        .watches
        .borrow_mut()
        .insert(state.key(), handle.link());
    Ok(FsEvent(handle))
}

impl Watching {
    fn key(&self) -> (c_int, usize) {
        (self.number, std::ptr::from_ref(self).addr())
    }
}

impl State for Watching {
    fn release(&self) {
        self.callback.release();
    }

    fn stop_senders(&self) {
        self.inotify.watches.borrow_mut().remove(&self.key());
        if self.inotify.watches_of(self.number, self.number).is_empty() {
            // SAFETY: this takes no pointers.
            unsafe { libc::inotify_rm_watch(self.inotify.descriptor(), self.number) };
        }
    }
}

impl Inotify {
    /// Its callback keeps it until the loop goes, since closing it takes milliseconds.
    fn new(event_loop: &Loop) -> io::Result<Rc<Self>> {
        // SAFETY: a new descriptor has no other owner.
        let descriptor =
            unsafe { OwnedFd::from_raw_fd(checked(libc::inotify_init1(libc::IN_CLOEXEC))?) };
        let (poll, watches) = (Poll::new(event_loop, descriptor)?, RefCell::default());
        let this = Rc::new(Self { poll, watches });
        let owner = Rc::clone(&this);
        this.poll.start(Ready::Readable, move |event_loop, _, _| {
            owner.read(event_loop)
        })?;
        this.poll.set_referenced(false);
        Ok(this)
    }

    fn descriptor(&self) -> c_int {
        self.poll.as_fd().as_raw_fd()
    }

    fn watches_of(&self, first: c_int, last: c_int) -> Vec<Link<Raw, Watching>> {
        let watches = self.watches.borrow();
        let found = watches.range((first, 0)..=(last, usize::MAX));
        found.map(|(_, link)| link.clone()).collect()
    }

    fn read(&self, event_loop: &Loop) {
        let mut room = [0; 4096];
        let count = (&self.poll).read(&mut room).unwrap_or(0);
        let mut rest = &room[..count];
        while let Some((head, tail)) = rest.split_at_checked(size_of::<inotify_event>()) {
            // SAFETY: there are enough bytes, and any make a valid event.
            let event = unsafe { head.as_ptr().cast::<inotify_event>().read_unaligned() };
            let (padded, tail) = tail.split_at(event.len as usize);
            let name = padded
                .split(|&byte| byte == 0)
                .find(|name| !name.is_empty());
            self.deliver(event_loop, &event, name.map(OsStr::from_bytes));
            rest = tail;
        }
    }

    fn deliver(&self, event_loop: &Loop, event: &inotify_event, name: Option<&OsStr>) {
        let overflowed = event.mask & libc::IN_Q_OVERFLOW != 0;
        let last = if overflowed { c_int::MAX } else { event.wd };
        for link in self.watches_of(event.wd, last) {
            link.visit(FsEvent, |this| {
                let state = this.0.state();
                let name = name.or(state.own_name.as_deref()).filter(|_| !overflowed);
                let change = Change {
                    name: name.map(OsStr::to_owned),
                    renamed: event.mask & !(WRITTEN | IN_ISDIR) != 0,
                };
                state
                    .callback
                    .call(event_loop, |f| f(event_loop, this, Ok(change)));
            });
        }
    }
}

fn checked(result: c_int) -> io::Result<c_int> {
    (result >= 0)
        .then_some(result)
        .ok_or_else(io::Error::last_os_error)
}
