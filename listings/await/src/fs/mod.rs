//! Files and directories, through the thread pool. The names are those of `std::fs`.
//!
//! On Linux, opening to read, small reads and `metadata` skip the pool when the
//! kernel has [the answer in memory](safe_uv::fs::cached).
//!
//! If you drop the future of a function here, its request goes on and the answer is dropped.
//! When `block_on` ends, it waits for the requests that have started, and cancels the rest.
//!
//! ```
//! let manifest = await_uv::block_on(await_uv::fs::read("Cargo.toml"))??;
//! assert!(!manifest.is_empty());
//! # Ok::<(), std::io::Error>(())
//! ```

mod file;
pub(crate) mod watch;

use std::ffi::OsString;
use std::fs::Permissions;
use std::io;
use std::path::{Path, PathBuf};

use safe_uv::fs;
pub use safe_uv::fs::{Metadata, OpenOptions};

use crate::runtime::request::ask;
use crate::runtime::{budget, executor};
pub use file::File;

/// Reads a whole file. If you drop the future, the bytes are thrown away.
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    match at_once(|| fs::cached::read(&path)).await? {
        Some(bytes) => Ok(bytes),
        None => ask(|event_loop, done| fs::read(event_loop, path, done)).await,
    }
}

/// Reads a whole file as text, and fails with `InvalidData` if it is not UTF-8.
pub async fn read_to_string(path: impl AsRef<Path>) -> io::Result<String> {
    match at_once(|| String::from_utf8(fs::cached::read(&path)?).ok()).await? {
        Some(text) => Ok(text),
        None => on_pool(path, std::fs::read_to_string).await,
    }
}

/// Makes `bytes` the contents of a file. If you drop the future, it writes them all or does nothing.
pub async fn write(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
    ask(|event_loop, done| fs::write(event_loop, path, bytes.into(), done)).await
}

/// Gets the type, size and time of what `path` leads to. Dropping the future changes nothing.
pub async fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    match at_once(|| fs::cached::metadata(&path)).await? {
        Some(metadata) => Ok(metadata),
        None => ask(|event_loop, done| fs::metadata(event_loop, path, done)).await,
    }
}

/// Like [`metadata`], but describes a symbolic link itself.
pub async fn symlink_metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    ask(|event_loop, done| fs::symlink_metadata(event_loop, path, done)).await
}

/// Renames `from`, and replaces any file named `to`. If you drop the future, it may still happen.
pub async fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    ask(|event_loop, done| fs::rename(event_loop, from, to, done)).await
}

/// Removes a file. If you drop the future, it may still happen.
pub async fn remove_file(path: impl AsRef<Path>) -> io::Result<()> {
    ask(|event_loop, done| fs::remove_file(event_loop, path, done)).await
}

/// Makes a directory, whose parent must exist. If you drop the future, it may still happen.
pub async fn create_dir(path: impl AsRef<Path>) -> io::Result<()> {
    ask(|event_loop, done| fs::create_dir(event_loop, path, done)).await
}

/// Gets all the names in a directory, sorted. Dropping the future changes nothing.
pub async fn read_dir(path: impl AsRef<Path>) -> io::Result<Vec<OsString>> {
    ask(|event_loop, done| fs::read_dir(event_loop, path, done)).await
}

/// Makes a directory and any parents that it lacks. It is no error if the directory is there.
pub async fn create_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    on_pool(path, std::fs::create_dir_all).await
}

/// Removes an empty directory.
pub async fn remove_dir(path: impl AsRef<Path>) -> io::Result<()> {
    on_pool(path, std::fs::remove_dir).await
}

/// Removes a directory and all that is in it, without following symbolic links.
pub async fn remove_dir_all(path: impl AsRef<Path>) -> io::Result<()> {
    on_pool(path, std::fs::remove_dir_all).await
}

/// Copies a file's bytes and permissions over any file named `to`, and returns its length.
/// As in std, the two must not be the same file.
pub async fn copy(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<u64> {
    let to = to.as_ref().to_owned();
    on_pool(from, |from| std::fs::copy(from, to)).await
}

/// Gives the file `original` a second name, `link`.
pub async fn hard_link(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let link = link.as_ref().to_owned();
    on_pool(original, |original| std::fs::hard_link(original, link)).await
}

/// Makes `link` a symbolic link that holds the path `original`. Unix only.
#[cfg(unix)]
pub async fn symlink(original: impl AsRef<Path>, link: impl AsRef<Path>) -> io::Result<()> {
    let link = link.as_ref().to_owned();
    on_pool(original, |it| std::os::unix::fs::symlink(it, link)).await
}

/// Gets the path that a symbolic link holds.
pub async fn read_link(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    on_pool(path, std::fs::read_link).await
}

/// Gets the absolute path of something that exists, with every link followed.
pub async fn canonicalize(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    on_pool(path, std::fs::canonicalize).await
}

/// Whether `path` leads to anything. It fails if that cannot be found out. Tokio calls it `try_exists`.
#[doc(alias = "try_exists")]
pub async fn exists(path: impl AsRef<Path>) -> io::Result<bool> {
    on_pool(path, std::fs::exists).await
}

/// Changes the permissions of what `path` leads to.
pub async fn set_permissions(path: impl AsRef<Path>, permissions: Permissions) -> io::Result<()> {
    on_pool(path, |path| std::fs::set_permissions(path, permissions)).await
}

/// Tries work that needs no pool. It spends the budget, or a loop of it would never yield.
async fn at_once<T>(work: impl FnOnce() -> Option<T>) -> io::Result<Option<T>> {
    budget::spend().await;
    executor::current_or_error().map(|_| work())
}

async fn on_pool<T: Send + 'static>(
    path: impl AsRef<Path>,
    job: impl FnOnce(PathBuf) -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let path = path.as_ref().to_owned();
    ask(|event_loop, done| event_loop.queue_work(|| job(path), done)).await
}
