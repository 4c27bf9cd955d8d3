//! Files and directories, through the thread pool.
//!
//! The names are those of `std::fs`. Each function starts a request and returns, and `done` gets
//! the answer exactly once, unless the function itself fails or the loop is dropped first.
//! Dropping the loop waits for the requests that have started, and cancels the rest.
//! For anything else, call `std::fs` in [`Loop::queue_work`].
//!
//! ```
//! use safe_uv::{Loop, fs};
//!
//! let event_loop = Loop::new()?;
//! fs::read(&event_loop, "Cargo.toml", |_, bytes| assert!(!bytes.unwrap().is_empty()))?;
//! event_loop.run()?;
//! # Ok::<(), std::io::Error>(())
//! ```

pub mod cached;
pub(crate) mod event;
mod file;
mod metadata;
mod options;
pub(crate) mod path;
pub(crate) mod poll;
pub(crate) mod request;

use std::ffi::OsString;
use std::path::Path;
use std::{io, mem};

use libuv_sys2::{
    uv_fs_lstat, uv_fs_mkdir, uv_fs_rename, uv_fs_scandir, uv_fs_scandir_next, uv_fs_stat, uv_fs_t,
    uv_fs_unlink,
};

use crate::Loop;
pub use file::File;
pub use metadata::Metadata;
pub use options::OpenOptions;
use path::{from_c, to_c};
use request::submit;

/// Reads a whole file, in one turn on the pool.
pub fn read<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Vec<u8>>) + 'static,
{
    let path = path.as_ref().to_owned();
    event_loop.queue_work(|| std::fs::read(path), done)
}

/// Makes `bytes` the contents of a file. It takes one turn on the pool,
/// so dropping the loop cannot leave the file half written.
pub fn write<F>(
    event_loop: &Loop,
    path: impl AsRef<Path>,
    bytes: Vec<u8>,
    done: F,
) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<()>) + 'static,
{
    let path = path.as_ref().to_owned();
    event_loop.queue_work(|| std::fs::write(path, bytes), done)
}

/// Gets the type, size and time of what `path` leads to, through any links.
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// safe_uv::fs::metadata(&event_loop, ".", |_, found| assert!(found.unwrap().is_dir()))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn metadata<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Metadata>) + 'static,
{
    let path = to_c(path.as_ref())?;
    // SAFETY: libuv copies the path, and the answer is a `stat`.
    unsafe {
        let start = |l, raw, cb| uv_fs_stat(l, raw, path.as_ptr(), cb);
        submit(event_loop, start, Metadata::take, done)
    }
}

/// Like [`metadata`], but describes a symbolic link itself.
pub fn symlink_metadata<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Metadata>) + 'static,
{
    let path = to_c(path.as_ref())?;
    // SAFETY: libuv copies the path, and the answer is a `stat`.
    unsafe {
        let start = |l, raw, cb| uv_fs_lstat(l, raw, path.as_ptr(), cb);
        submit(event_loop, start, Metadata::take, done)
    }
}

/// Gives a file or a directory another name, and replaces any file that has it.
pub fn rename<F>(
    event_loop: &Loop,
    from: impl AsRef<Path>,
    to: impl AsRef<Path>,
    done: F,
) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<()>) + 'static,
{
    let (from, to) = (to_c(from.as_ref())?, to_c(to.as_ref())?);
    // SAFETY: libuv copies the paths.
    unsafe {
        let start = |l, raw, cb| uv_fs_rename(l, raw, from.as_ptr(), to.as_ptr(), cb);
        submit(event_loop, start, drop, done)
    }
}

/// Removes a file.
pub fn remove_file<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<()>) + 'static,
{
    let path = to_c(path.as_ref())?;
    // SAFETY: libuv copies the path.
    unsafe {
        let start = |l, raw, cb| uv_fs_unlink(l, raw, path.as_ptr(), cb);
        submit(event_loop, start, drop, done)
    }
}

/// Makes a directory, whose parent must exist.
pub fn create_dir<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<()>) + 'static,
{
    let path = to_c(path.as_ref())?;
    // SAFETY: libuv copies the path.
    unsafe {
        let start = |l, raw, cb| uv_fs_mkdir(l, raw, path.as_ptr(), 0o777, cb);
        submit(event_loop, start, drop, done)
    }
}

/// Gets all the names in a directory, sorted, without `.` and `..`.
pub fn read_dir<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Vec<OsString>>) + 'static,
{
    unsafe fn names(raw: *mut uv_fs_t) -> Vec<OsString> {
        let mut names = Vec::new();
        // SAFETY: the request is a scan, and each name lasts until the next is asked for.
        unsafe {
            let mut entry = mem::zeroed();
            while uv_fs_scandir_next(raw, &mut entry) == 0 {
                names.push(from_c(entry.name));
            }
        }
        names.sort();
        names
    }
    let path = to_c(path.as_ref())?;
    // SAFETY: libuv copies the path, and the answer is a scan.
    unsafe {
        let start = |l, raw, cb| uv_fs_scandir(l, raw, path.as_ptr(), 0, cb);
        submit(event_loop, start, names, done)
    }
}
