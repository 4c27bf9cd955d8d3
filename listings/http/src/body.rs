//! Getting a file's bytes to a client.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::thread;

use await_uv::FileSender;
use await_uv::safe_uv::fs::cached;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use crate::{BURST, CHUNK, Settings, context, version};

/// The part of a file that has been promised and not yet sent or read.
pub struct Body {
    file: File,
    pub(crate) path: PathBuf,
    /// As it was when the file was opened.
    pub(crate) metadata: Box<Metadata>,
    pub(crate) left: u64,
    /// Whether the loop may try to read it.
    is_local: bool,
}

/// Where we are running. On the loop, whatever would wait fails with `WouldBlock`.
#[derive(Clone, Copy)]
pub(crate) enum On {
    Loop,
    Pool,
}

#[cfg(unix)]
const OPEN_FLAGS: i32 = libc::O_NONBLOCK | libc::O_NOCTTY;
/// A folder on Windows holds no FIFOs or terminals.
#[cfg(windows)]
const OPEN_FLAGS: u32 = 0;

impl Body {
    // ANCHOR: open
    pub(crate) fn open(root: &Dir, path: PathBuf) -> io::Result<Self> {
        // The name may have passed to a FIFO or a terminal since `find` looked.
        let file = root.open_with(
            &path,
            OpenOptions::new().read(true).custom_flags(OPEN_FLAGS),
        )?;
        let file = file.into_std();
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(ErrorKind::NotFound.into());
        }
        thread::sleep(version::time_to_settle(&metadata).unwrap_or_default());
        let is_local = cached::is_local(&file);
        Ok(Self::new(file, path, metadata, is_local))
    }
    // ANCHOR_END: open

    pub(crate) fn open_cached(folder: &Path, path: PathBuf) -> Option<Self> {
        let (file, metadata) = cached::open_beneath(folder, &path)?;
        let has_settled = version::time_to_settle(&metadata).is_none();
        has_settled.then(|| Self::new(file, path, metadata, true))
    }

    fn new(file: File, path: PathBuf, metadata: Metadata, is_local: bool) -> Self {
        Self {
            file,
            path,
            left: metadata.len(),
            metadata: Box::new(metadata),
            is_local,
        }
    }

    /// Promises only `part`, which is inside the file.
    pub(crate) fn narrow(&mut self, part: &RangeInclusive<u64>) -> io::Result<()> {
        self.left = part.end() + 1 - part.start();
        self.file.seek(SeekFrom::Start(*part.start())).map(drop)
    }

    /// Adds up to `count` bytes of the file to `bytes`, and checks that it has not changed.
    fn read_onto(&mut self, bytes: &mut Vec<u8>, count: u64, on: On) -> io::Result<()> {
        let (count, before) = (self.left.min(count), bytes.len());
        bytes.reserve_exact(count as usize);
        let failed = |error| context(format!("cannot read {:?}", self.path), error);
        match on {
            On::Loop if self.is_local && cached::read_onto(&self.file, bytes, count as usize) => {}
            On::Loop => return Err(ErrorKind::WouldBlock.into()),
            On::Pool => {
                _ = (&self.file)
                    .take(count)
                    .read_to_end(bytes)
                    .map_err(failed)?
            }
        }
        let now = self.file.metadata().map_err(failed)?;
        if bytes.len() - before < count as usize || !version::is_same(&self.metadata, &now) {
            return Err(failed(io::Error::other("it changed while being sent")));
        }
        // The last close of a deleted file frees its blocks, which is work for the pool.
        #[cfg(unix)]
        if std::os::unix::fs::MetadataExt::nlink(&now) == 0 {
            self.is_local = false;
        }
        self.left -= count;
        Ok(())
    }
}

/// What is left of a response: some bytes, and then perhaps more of a file.
pub struct Response {
    pub bytes: Vec<u8>,
    pub rest: Option<Body>,
}

impl Response {
    pub(crate) fn whole(bytes: Vec<u8>) -> Self {
        Self { bytes, rest: None }
    }

    /// Reads up to `count` more bytes, and closes the file after its last.
    pub(crate) fn read(&mut self, count: u64, on: On) -> io::Result<()> {
        if let Some(body) = &mut self.rest {
            body.read_onto(&mut self.bytes, count, on)?;
        }
        self.rest.take_if(|body| body.left == 0);
        Ok(())
    }

    /// Reads on without waiting, and tells whether it could. If not, [`advance`](Self::advance) must.
    pub fn advance_now(&mut self, settings: &Settings) -> io::Result<bool> {
        // `sendfile` cannot be told not to wait for the disk.
        if settings.uses_sendfile && self.rest.as_ref().is_some_and(|body| body.left > CHUNK) {
            return Ok(false);
        }
        match self.read(CHUNK, On::Loop) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(false),
            result => result.map(|()| true),
        }
    }

    /// A job that reads on, after sending what `sender` takes. Gives the count sent, and what is left.
    pub fn advance(mut self, sender: Option<FileSender>) -> io::Result<(usize, Self)> {
        let (mut sent, mut count) = (0, CHUNK);
        if let (Some(sender), Some(body)) = (sender, &mut self.rest) {
            // The last byte is always read, so that `read_onto` has the last word.
            let limit = BURST.min(body.left - 1) as usize;
            sent = sender.try_send(&self.bytes, &body.file, limit)?;
            let of_head = self.bytes.drain(..sent.min(self.bytes.len())).len();
            body.left -= (sent - of_head) as u64;
            // If the shortcut works, a few bytes are enough to wait for the client with.
            if sent > of_head {
                count = 1024;
            }
        }
        self.read(count, On::Pool).map(|()| (sent, self))
    }
}
