//! Getting a file's bytes to a client. This blocks, and runs on the pool.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use await_uv::FileSender;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use crate::{BURST, CHUNK, context, version};

/// The part of a file that has been promised and not yet sent or read.
pub struct Body {
    file: File,
    pub(crate) path: PathBuf,
    /// As it was when the file was opened.
    pub(crate) metadata: Box<Metadata>,
    pub(crate) left: u64,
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
        version::settle(&metadata);
        Ok(Self {
            file,
            path,
            left: metadata.len(),
            metadata: Box::new(metadata),
        })
    }
    // ANCHOR_END: open

    // ANCHOR: read_onto
    /// Adds up to `count` bytes of the file to `bytes`, and checks that it has not changed.
    pub(crate) fn read_onto(mut self, mut bytes: Vec<u8>, count: u64) -> io::Result<Response> {
        let count = self.left.min(count);
        bytes.reserve_exact(count as usize);
        let failed = |error| context(format!("cannot read {:?}", self.path), error);
        let read = (&self.file).take(count).read_to_end(&mut bytes);
        let now = self.file.metadata().map_err(failed)?;
        if read.map_err(failed)? < count as usize || !version::is_same(&self.metadata, &now) {
            return Err(failed(io::Error::other("it changed while being sent")));
        }
        self.left -= count;
        let rest = (self.left > 0).then_some(self);
        Ok(Response { bytes, rest })
    }
    // ANCHOR_END: read_onto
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

    // ANCHOR: advance
    /// Reads on, after sending what `sender` takes. Gives the count sent, and what is left.
    pub fn advance(mut self, sender: Option<FileSender>) -> io::Result<(usize, Self)> {
        let Some(mut body) = self.rest else {
            return Ok((0, self));
        };
        let Some(sender) = sender else {
            return Ok((0, body.read_onto(self.bytes, CHUNK)?));
        };
        // The last byte is always read, so that `read_onto` has the last word.
        let limit = BURST.min(body.left - 1) as usize;
        let sent = sender.try_send(&self.bytes, &body.file, limit)?;
        let of_head = self.bytes.drain(..sent.min(self.bytes.len())).len();
        body.left -= (sent - of_head) as u64;
        // If the shortcut works, a few bytes are enough to wait for the client with.
        let count = if sent > of_head { 1024 } else { CHUNK };
        Ok((sent, body.read_onto(self.bytes, count)?))
    }
    // ANCHOR_END: advance
}
