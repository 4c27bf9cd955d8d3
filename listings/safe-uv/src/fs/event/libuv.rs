//! Changes from libuv's own handle.

use std::ffi::{c_char, c_int};
use std::io;
use std::path::Path;

use libuv_sys2::{
    uv_fs_event_UV_RENAME as UV_RENAME, uv_fs_event_init, uv_fs_event_start, uv_fs_event_t,
};

use super::{Change, FsEvent, OnChange};
use crate::Loop;
use crate::fs::path::{from_c, to_c};
use crate::runtime::callback::Slot;
use crate::runtime::error::check;
use crate::runtime::handle::Handle;

pub(super) type Raw = uv_fs_event_t;
pub(super) type Watching = Slot<OnChange>;

pub(super) fn watch(
    event_loop: &Loop,
    path: &Path,
    callback: Box<OnChange>,
) -> io::Result<FsEvent> {
    let path = to_c(path)?;
    // SAFETY: this is the handle's init function, a borrowed loop is open, and libuv copies the path.
    unsafe {
        let handle = Handle::new(event_loop.raw(), Slot::empty(), |l, raw| {
            uv_fs_event_init(l, raw)
        })?;
        check(uv_fs_event_start(
            handle.open()?,
            Some(on_change),
            path.as_ptr(),
            0,
        ))?;
        handle.state().set(callback);
        Ok(FsEvent(handle))
    }
}

unsafe extern "C" fn on_change(raw: *mut Raw, name: *const c_char, events: c_int, status: c_int) {
    let call = |event_loop: &Loop, this: &FsEvent| {
        let change = check(status).map(|()| match name.is_null() {
            true => Change::UNKNOWN,
            false => Change {
                // SAFETY: the name is a C string.
                name: Some(unsafe { from_c(name) }),
                renamed: events & UV_RENAME as c_int != 0,
            },
        });
        this.0
            .state()
            .call(event_loop, |f| f(event_loop, this, change));
    };
    // SAFETY: only `watch` names this function, and it passes an `FsEvent`'s handle.
    unsafe { Handle::enter(raw, FsEvent, call) };
}
