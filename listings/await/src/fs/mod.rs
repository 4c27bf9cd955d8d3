//! Files and directories, through the thread pool. The names are those of `std::fs`.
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
use std::io;
use std::path::Path;

use safe_uv::fs;
pub use safe_uv::fs::{Metadata, OpenOptions};

use crate::runtime::request::ask;
pub use file::File;

/// Reads a whole file. If you drop the future, the bytes are thrown away.
pub async fn read(path: impl AsRef<Path>) -> io::Result<Vec<u8>> {
    ask(|event_loop, done| fs::read(event_loop, path, done)).await
}

/// Makes `bytes` the contents of a file. If you drop the future, it writes them all or does nothing.
pub async fn write(path: impl AsRef<Path>, bytes: impl Into<Vec<u8>>) -> io::Result<()> {
    ask(|event_loop, done| fs::write(event_loop, path, bytes.into(), done)).await
}

/// Gets the type, size and time of what `path` leads to. Dropping the future changes nothing.
pub async fn metadata(path: impl AsRef<Path>) -> io::Result<Metadata> {
    ask(|event_loop, done| fs::metadata(event_loop, path, done)).await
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
