//! An open file.

use std::path::Path;
use std::rc::Rc;
use std::{io, mem, ptr};

use libuv_sys2::{
    uv_buf_t, uv_file, uv_fs_close, uv_fs_fstat, uv_fs_fsync, uv_fs_read, uv_fs_req_cleanup,
    uv_fs_t, uv_fs_write,
};

use super::request::{count, submit};
use super::{Metadata, OpenOptions};
use crate::Loop;

/// libuv refuses 2 GB at once.
const LONGEST: usize = 1 << 30;
/// The offset that means the file's own position.
const CURRENT: i64 = -1;

/// An open file. Clones share one descriptor.
///
/// Each request holds a clone, so you may drop the file at any time. The last clone closes
/// it, on this thread, and ignores an error as std does: [`sync_all`](Self::sync_all) reports those.
///
/// Requests that are out together run in any order. Start the next
/// from the callback of the last, or give each an offset.
///
/// ```
/// use safe_uv::{Loop, fs::File};
///
/// let event_loop = Loop::new()?;
/// File::open(&event_loop, "Cargo.toml", |event_loop, file| {
///     let show = |_: &Loop, bytes: std::io::Result<Vec<u8>>| println!("{bytes:?}");
///     file.unwrap().read(event_loop, 16, show).unwrap();
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct File(Rc<Descriptor>);

#[derive(Debug)]
struct Descriptor {
    raw: uv_file,
    #[cfg(target_os = "linux")]
    is_local: std::cell::OnceCell<bool>,
}

impl Drop for Descriptor {
    fn drop(&mut self) {
        // SAFETY: no request uses the descriptor. With no callback, the call needs no loop.
        unsafe {
            let mut request: uv_fs_t = mem::zeroed();
            uv_fs_close(ptr::null_mut(), &mut request, self.raw, None);
            uv_fs_req_cleanup(&mut request);
        }
    }
}

impl File {
    /// Opens `path` for reading.
    pub fn open<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Self>) + 'static,
    {
        OpenOptions::new().read(true).open(event_loop, path, done)
    }

    /// Opens `path` for writing, and makes it or empties it.
    pub fn create<F>(event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Self>) + 'static,
    {
        let mut options = OpenOptions::new();
        options.write(true).create(true).truncate(true);
        options.open(event_loop, path, done)
    }

    /// Reads up to `length` bytes from the file's position, and moves that. No bytes means the end.
    pub fn read<F>(&self, event_loop: &Loop, length: usize, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Vec<u8>>) + 'static,
    {
        self.read_from(event_loop, length, CURRENT, done)
    }

    /// Like [`read`](Self::read), from `offset`. It leaves the position alone.
    pub fn read_at<F>(
        &self,
        event_loop: &Loop,
        length: usize,
        offset: u64,
        done: F,
    ) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Vec<u8>>) + 'static,
    {
        self.read_from(event_loop, length, signed(offset)?, done)
    }

    /// Opens a regular file for reading now, if that is [`cached`](super::cached) work.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn open_cached(path: impl AsRef<Path>) -> Option<Self> {
        #[cfg(target_os = "linux")]
        if let Some((file, _)) = super::cached::system::open(path.as_ref()) {
            return Some(std::os::fd::OwnedFd::from(file).into());
        }
        None
    }

    /// Does a [`read`](Self::read) now, or with an offset a [`read_at`](Self::read_at), if that is
    /// [`cached`](super::cached) work and the file has no clone or request. `None` changes nothing.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn read_cached(&self, length: usize, offset: Option<u64>) -> Option<Vec<u8>> {
        // A read on the pool locks the file's position while it waits.
        #[cfg(target_os = "linux")]
        if Rc::strong_count(&self.0) == 1 && length > 0 {
            use super::cached::system::{is_local, read_onto};
            // SAFETY: the descriptor is open, and this view never closes it.
            let file = unsafe { std::os::fd::FromRawFd::from_raw_fd(self.as_raw()) };
            let (file, mut bytes) = (mem::ManuallyDrop::new(file), Vec::new());
            let is_local = *self.0.is_local.get_or_init(|| is_local(&file));
            return (is_local && read_onto(&file, &mut bytes, length, offset)).then_some(bytes);
        }
        None
    }

    /// Writes all of `bytes` at the file's position, and moves that. After an error, some may be written.
    pub fn write<F>(&self, event_loop: &Loop, bytes: Vec<u8>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<()>) + 'static,
    {
        self.write_from(event_loop, bytes, CURRENT, done)
    }

    /// Like [`write`](Self::write), at `offset`. It leaves the position alone.
    pub fn write_at<F>(
        &self,
        event_loop: &Loop,
        bytes: Vec<u8>,
        offset: u64,
        done: F,
    ) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<()>) + 'static,
    {
        self.write_from(event_loop, bytes, signed(offset)?, done)
    }

    /// Waits until the writes that have finished are on the disk.
    pub fn sync_all<F>(&self, event_loop: &Loop, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<()>) + 'static,
    {
        // SAFETY: the callback holds the descriptor.
        unsafe {
            let start = |l, raw, cb| uv_fs_fsync(l, raw, self.as_raw(), cb);
            submit(event_loop, start, drop, self.held_by(done))
        }
    }

    /// Gets the file's type, size and time.
    pub fn metadata<F>(&self, event_loop: &Loop, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Metadata>) + 'static,
    {
        // SAFETY: the callback holds the descriptor, and the answer is a `stat`.
        unsafe {
            let start = |l, raw, cb| uv_fs_fstat(l, raw, self.as_raw(), cb);
            submit(event_loop, start, Metadata::take, self.held_by(done))
        }
    }

    /// libuv's descriptor, for a request of your own. Keep a clone of the
    /// file until that has finished, and do not close the descriptor.
    pub fn as_raw(&self) -> uv_file {
        self.0.raw
    }

    fn own(raw: uv_file) -> Self {
        Self(Rc::new(Descriptor {
            raw,
            #[cfg(target_os = "linux")]
            is_local: Default::default(),
        }))
    }

    /// # Safety
    /// The request is an open that has succeeded, and nothing else owns its descriptor.
    pub(super) unsafe fn take(raw: *mut uv_fs_t) -> Self {
        // SAFETY: the caller vouches for the request.
        Self::own(unsafe { count(raw) } as uv_file)
    }

    /// Makes `done` keep the descriptor open until it is called. It lets go
    /// first, so that a file with no other owner is closed by then.
    fn held_by<T, F>(&self, done: F) -> impl FnOnce(&Loop, io::Result<T>) + use<T, F>
    where
        F: FnOnce(&Loop, io::Result<T>),
    {
        let file = self.clone();
        move |event_loop, answer| {
            drop(file);
            done(event_loop, answer);
        }
    }

    fn read_from<F>(&self, event_loop: &Loop, length: usize, offset: i64, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<Vec<u8>>) + 'static,
    {
        let (mut bytes, length) = (Vec::<u8>::new(), length.min(LONGEST));
        bytes.try_reserve_exact(length)?;
        // Some AMD processors copy six times as slowly to just after the start of a page.
        // The allocator would hand out that address for every read, so ask for another.
        if length >= 4096 && matches!(bytes.as_ptr().addr() % 4096, 1..32) {
            let _unlucky = mem::take(&mut bytes);
            bytes.try_reserve_exact(length)?;
        }
        let buffer = uv_buf_t {
            base: bytes.as_mut_ptr().cast(),
            len: length as _,
        };
        let done = self.held_by(move |event_loop, count: io::Result<usize>| {
            // SAFETY: the count is how much libuv has written into the buffer.
            let filled = count.map(|count| unsafe { bytes.set_len(count) });
            done(event_loop, filled.map(|()| bytes));
        });
        // SAFETY: the callback holds the descriptor and the bytes, which do not move with their `Vec`.
        unsafe {
            let start = |l, raw, cb| uv_fs_read(l, raw, self.as_raw(), &buffer, 1, offset, cb);
            submit(event_loop, start, count, done)
        }
    }

    fn write_from<F>(
        &self,
        event_loop: &Loop,
        mut bytes: Vec<u8>,
        offset: i64,
        done: F,
    ) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<()>) + 'static,
    {
        let buffer = uv_buf_t {
            base: bytes.as_mut_ptr().cast(),
            len: bytes.len().min(LONGEST) as _,
        };
        let file = self.clone();
        let go_on = move |event_loop: &Loop, count: io::Result<usize>| {
            let result = match count {
                Ok(count) if count == bytes.len() => Ok(()),
                Ok(0) => Err(io::ErrorKind::WriteZero.into()),
                // libuv reports a short write as a success. The next attempt finds the cause.
                Ok(count) => {
                    bytes.drain(..count);
                    let moved = if offset == CURRENT { 0 } else { count as i64 };
                    let next = file.write_from(event_loop, bytes, offset + moved, done);
                    return next.expect("libuv accepted the same request before");
                }
                Err(error) => Err(error),
            };
            drop(file);
            done(event_loop, result);
        };
        // SAFETY: the callback holds the descriptor and the bytes, which do not move with their `Vec`.
        unsafe {
            let start = |l, raw, cb| uv_fs_write(l, raw, self.as_raw(), &buffer, 1, offset, cb);
            submit(event_loop, start, count, go_on)
        }
    }
}

/// Takes over a descriptor, such as that of a `std::fs::File`. Unix only.
#[cfg(unix)]
impl From<std::os::fd::OwnedFd> for File {
    fn from(descriptor: std::os::fd::OwnedFd) -> Self {
        Self::own(std::os::fd::IntoRawFd::into_raw_fd(descriptor))
    }
}

/// libuv would take a negative offset for the file's position.
fn signed(offset: u64) -> io::Result<i64> {
    let too_large = |_| io::Error::new(io::ErrorKind::InvalidInput, "the offset is too large");
    offset.try_into().map_err(too_large)
}
