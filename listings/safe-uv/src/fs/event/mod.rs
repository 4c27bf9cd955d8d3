//! Hearing from the system when a file changes.

#[cfg_attr(target_os = "linux", path = "inotify.rs")]
#[cfg_attr(not(target_os = "linux"), path = "libuv.rs")]
mod source;

use std::ffi::OsString;
use std::io;
use std::path::Path;

use crate::Loop;
use crate::runtime::handle::{Handle, common_methods};

/// What an [`FsEvent`] has heard. Take it as a reason to look at the file.
///
/// ```
/// fn may_concern(change: &safe_uv::Change, file: &str) -> bool {
///     change.name.as_ref().is_none_or(|name| name == file)
/// }
/// assert!(may_concern(&safe_uv::Change::UNKNOWN, "settings.toml"));
/// ```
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
/// a file, watch its directory and compare the name. One save may bring several changes.
/// If the system drops some, because thousands are waiting, you get [`Change::UNKNOWN`].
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
pub struct FsEvent(Handle<source::Raw, source::Watching>);

common_methods!(FsEvent);

impl FsEvent {
    /// Watches `path`, which must exist, until the handle is closed.
    pub fn watch(
        event_loop: &Loop,
        path: impl AsRef<Path>,
        callback: impl FnMut(&Loop, &Self, io::Result<Change>) + 'static,
    ) -> io::Result<Self> {
        source::watch(event_loop, path.as_ref(), Box::new(callback))
    }
}
