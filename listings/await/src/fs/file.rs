//! An open file, whose reads and writes keep their order.

use std::path::Path;
use std::{io, mem};

use safe_uv::Loop;
use safe_uv::fs::{self, Metadata, OpenOptions};

use super::at_once;
use crate::runtime::request::{Answer, Done, ask, start};
use crate::runtime::{budget, executor};

/// An open file. Dropping it closes it, once its requests have finished.
///
/// Each call first waits for any request whose future you dropped. If that was a read and
/// failed, the next `read` says so. If it was a write, the next write or `sync_all` does.
///
/// ```
/// use await_uv::{block_on, fs::File};
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("notes");
/// let bytes = block_on(async move {
///     let mut file = File::create(&path).await?;
///     file.write(b"hello").await?;
///     file.sync_all().await?;
///     File::open(&path).await?.read(4096).await
/// })??;
/// assert_eq!(bytes, b"hello");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct File {
    file: fs::File,
    reading: Option<Answer<Vec<u8>>>,
    writing: Option<Answer<()>>,
    read_error: Option<io::Error>,
    write_error: Option<io::Error>,
    /// Bytes that have been read from the file, and not yet by the user.
    unread: Vec<u8>,
}

impl File {
    /// Opens `path` for reading. If you drop the future, the file is closed.
    pub async fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        match at_once(|| fs::File::open_cached(&path)).await? {
            Some(file) => Ok(file.into()),
            None => Self::open_with(path, OpenOptions::new().read(true)).await,
        }
    }

    /// Opens `path` for writing, and makes it or empties it.
    /// If you drop the future, that may still happen, and the file is closed.
    pub async fn create(path: impl AsRef<Path>) -> io::Result<Self> {
        Self::open_with(
            path,
            OpenOptions::new().write(true).create(true).truncate(true),
        )
        .await
    }

    /// Opens `path` as `options` say. Dropping the future is as for [`create`](Self::create).
    pub async fn open_with(path: impl AsRef<Path>, options: &OpenOptions) -> io::Result<Self> {
        ask(|event_loop, done| options.open(event_loop, path, done))
            .await
            .map(Self::from)
    }

    /// Reads up to `length` bytes from the file's position, and moves that. No bytes means the end.
    ///
    /// Dropping the future loses nothing: the next `read` gets what this
    /// one would have. A `write` in between goes after those bytes.
    pub async fn read(&mut self, length: usize) -> io::Result<Vec<u8>> {
        self.take_turn().await;
        if self.unread.is_empty() && self.read_error.is_none() {
            executor::current_or_error()?;
            if let Some(bytes) = self.file.read_cached(length, None) {
                return Ok(bytes);
            }
            self.reading = Some(start(|l, done| self.file.read(l, length, done))?);
            self.settle().await;
        }
        self.read_error.take().map_or(Ok(()), Err)?;
        let rest = self.unread.split_off(length.min(self.unread.len()));
        Ok(mem::replace(&mut self.unread, rest))
    }

    /// Reads up to `length` bytes from `offset`. Dropping the future changes nothing.
    pub async fn read_at(&mut self, length: usize, offset: u64) -> io::Result<Vec<u8>> {
        self.settle().await;
        match at_once(|| self.file.read_cached(length, Some(offset))).await? {
            Some(bytes) => Ok(bytes),
            None => ask(|l, done| self.file.read_at(l, length, offset, done)).await,
        }
    }

    /// Writes all of `bytes` at the file's position, and moves that.
    ///
    /// If you drop the future, the write goes on if it has begun, and later calls come after it.
    pub async fn write(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.change(|file, l, done| file.write(l, bytes.to_vec(), done))
            .await
    }

    /// Like [`write`](Self::write), at `offset`, and the same when it is dropped.
    pub async fn write_at(&mut self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.change(|file, l, done| file.write_at(l, bytes.to_vec(), offset, done))
            .await
    }

    /// Waits until what was written is on the disk. Dropping the future is as for a write.
    pub async fn sync_all(&mut self) -> io::Result<()> {
        self.change(|file, l, done| file.sync_all(l, done)).await
    }

    /// Gets the file's type, size and time. Dropping the future changes nothing.
    pub async fn metadata(&mut self) -> io::Result<Metadata> {
        self.take_turn().await;
        ask(|l, done| self.file.metadata(l, done)).await
    }

    async fn change(
        &mut self,
        submit: impl FnOnce(&fs::File, &Loop, Done<()>) -> io::Result<()>,
    ) -> io::Result<()> {
        self.take_turn().await;
        if self.write_error.is_none() {
            self.writing = Some(start(|l, done| submit(&self.file, l, done))?);
            self.settle().await;
        }
        self.write_error.take().map_or(Ok(()), Err)
    }

    async fn take_turn(&mut self) {
        budget::spend().await;
        self.settle().await;
    }

    /// Waits for the read or the write that libuv holds.
    async fn settle(&mut self) {
        if let Some(answer) = &self.reading {
            match answer.take().await.and_then(|read| read) {
                Ok(bytes) => self.unread = bytes,
                Err(error) => self.read_error = Some(error),
            }
        }
        if let Some(answer) = &self.writing {
            self.write_error = answer.take().await.and_then(|written| written).err();
        }
        (self.reading, self.writing) = (None, None);
    }
}

impl From<fs::File> for File {
    fn from(file: fs::File) -> Self {
        Self {
            file,
            reading: None,
            writing: None,
            read_error: None,
            write_error: None,
            unread: Vec::new(),
        }
    }
}
