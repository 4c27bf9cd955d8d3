//! File work that the kernel can do from memory, and that so needs no trip to the pool.
//!
//! Nothing here waits for a disk, a FIFO, a device, a server or a FUSE program. Each function
//! does all of its work or else declines, as it also does on any error, so follow it with the
//! same work on the pool. They succeed only on Linux 5.12 or later, on ext4, XFS, Btrfs
//! and F2FS, and read no more than 256 KiB at once.
//!
//! ```
//! use safe_uv::{Loop, fs};
//!
//! let event_loop = Loop::new()?;
//! let show = |bytes: Vec<u8>| println!("{} bytes", bytes.len());
//! match fs::cached::read("Cargo.toml") {
//!     Some(bytes) => show(bytes),
//!     None => fs::read(&event_loop, "Cargo.toml", move |_, bytes| show(bytes.unwrap()))?,
//! }
//! event_loop.run()?;
//! # Ok::<(), std::io::Error>(())
//! ```

#[cfg(target_os = "linux")]
mod mounts;
#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "elsewhere.rs")]
pub(super) mod system;

use std::fs::{self, File};
use std::path::Path;

use super::Metadata;

/// Gets the type, size and time of what `path` leads to, through any links.
pub fn metadata(path: impl AsRef<Path>) -> Option<Metadata> {
    system::metadata(path.as_ref())
}

/// Reads the whole of a small regular file.
pub fn read(path: impl AsRef<Path>) -> Option<Vec<u8>> {
    system::read(path.as_ref())
}

/// Opens a regular file for reading, if `path` leads to it from `folder` with no `..` and no
/// symbolic link. The file [is local](is_local). If the name passes to a FIFO during
/// the call, that is opened without waiting, and closed again.
pub fn open_beneath(folder: &Path, path: &Path) -> Option<(File, fs::Metadata)> {
    system::open_beneath(folder, path)
}

/// Whether `file` is a regular file that is read through the cache of one of those file systems.
pub fn is_local(file: &File) -> bool {
    system::is_local(file)
}

/// Adds the next `length` bytes of `file` to `bytes`, or as many as the file has left.
/// If it returns `false`, neither `bytes` nor the file's position has changed.
///
/// It may wait unless the file [is local](is_local), and no other thread is reading it.
pub fn read_onto(file: &File, bytes: &mut Vec<u8>, length: usize) -> bool {
    system::read_onto(file, bytes, length, None)
}
