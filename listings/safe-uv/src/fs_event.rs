//! Hearing from the system when a file changes.

use std::ffi::{OsString, c_char, c_int};
use std::io;
use std::path::Path;

use libuv_sys2::{
    uv_fs_event_UV_RENAME as UV_RENAME, uv_fs_event_init, uv_fs_event_start, uv_fs_event_t,
};

use crate::Loop;
use crate::callback::Slot;
use crate::error::check;
use crate::fs::path::{from_c, to_c};
use crate::handle::{Handle, common_methods};

/// What an [`FsEvent`] has heard. Take it as a reason to look at the file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Change {
    /// The entry's name, without its directory. With `None`, any entry may have changed.
    pub name: Option<OsString>,
    /// Whether the entry may have been made, removed or renamed, and not only written to.
    pub renamed: bool,
}

impl Change {
    /// Any entry may have changed, in any way.
    pub const UNKNOWN: Self = Self {
        name: None,
        renamed: true,
    };
}

type OnChange = dyn FnMut(&Loop, &FsEvent, io::Result<Change>);

/// Watches a file, or the entries of one directory, through the system's notifications.
///
/// Many editors save by replacing the file, and a watch stays with the old one. So to follow
/// a file, watch its directory and compare the name. One save may bring several changes, and
/// Linux drops changes without notice when thousands are waiting.
///
/// On Linux libuv reads changes until there are none. So a callback that changes what it watches,
/// every time, holds the loop for good, even after [`Loop::stop`]. Do such work from a timer.
///
/// ```
/// use safe_uv::{FsEvent, Loop};
///
/// # let folder = tempfile::tempdir()?;
/// # let folder = folder.path();
/// let event_loop = Loop::new()?;
/// let _watch = FsEvent::watch(&event_loop, folder, |_, watch, change| {
///     println!("{:?} changed", change.unwrap().name);
///     watch.close();
/// })?;
/// std::fs::write(folder.join("notes"), "hello")?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[must_use = "dropping a handle closes it"]
pub struct FsEvent(Handle<uv_fs_event_t, Slot<OnChange>>);

common_methods!(FsEvent);

impl FsEvent {
    /// Watches `path`, which must exist, until the handle is closed.
    pub fn watch(
        event_loop: &Loop,
        path: impl AsRef<Path>,
        callback: impl FnMut(&Loop, &Self, io::Result<Change>) + 'static,
    ) -> io::Result<Self> {
        let path = to_c(path.as_ref())?;
        // SAFETY: this is the handle's init function, a borrowed loop is open,
        // and libuv copies the path.
        unsafe {
            let init = |l, raw| uv_fs_event_init(l, raw);
            let this = Self(Handle::new(event_loop.raw(), Slot::empty(), init)?);
            check(uv_fs_event_start(
                this.0.open()?,
                Some(Self::on_change),
                path.as_ptr(),
                0,
            ))?;
            this.0.state().set(Box::new(callback));
            Ok(this)
        }
    }

    unsafe extern "C" fn on_change(
        raw: *mut uv_fs_event_t,
        name: *const c_char,
        events: c_int,
        status: c_int,
    ) {
        let call = |event_loop: &Loop, this: &Self| {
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
        unsafe { Handle::enter(raw, Self, call) };
    }
}
