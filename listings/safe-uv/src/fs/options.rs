//! How to open a file.

use std::ffi::c_int;
use std::io;
use std::path::Path;

use libc::{O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_TRUNC, O_WRONLY};
use libuv_sys2::uv_fs_open;

use super::path::to_c;
use super::{File, request};
use crate::Loop;

/// How to open a [`File`], as with `std::fs::OpenOptions`.
///
/// ```
/// use safe_uv::{Loop, fs::OpenOptions};
///
/// # let folder = tempfile::tempdir()?;
/// # let log = folder.path().join("log");
/// let event_loop = Loop::new()?;
/// OpenOptions::new().append(true).create(true).open(&event_loop, log, |event_loop, file| {
///     let line = b"started\n".to_vec();
///     file.unwrap().write(event_loop, line, |_, written| written.unwrap()).unwrap();
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct OpenOptions {
    read: bool,
    write: bool,
    append: bool,
    truncate: bool,
    create: bool,
    create_new: bool,
    mode: Option<u32>,
}

macro_rules! switches {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        pub fn $name(&mut self, $name: bool) -> &mut Self {
            self.$name = $name;
            self
        }
    )*};
}

impl OpenOptions {
    /// Every option is off.
    pub fn new() -> Self {
        Self::default()
    }

    switches! {
        /// Allows reading.
        read,
        /// Allows writing.
        write,
        /// Allows writing, and puts every write at the end.
        append,
        /// Empties the file.
        truncate,
        /// Makes the file if it is missing.
        create,
        /// Makes the file, and fails with `AlreadyExists` if the name is taken.
        create_new,
    }

    /// The permissions of a new file, before the umask. The default is `0o666`.
    pub fn mode(&mut self, mode: u32) -> &mut Self {
        self.mode = Some(mode);
        self
    }

    /// Opens `path`.
    ///
    /// # Errors
    /// `InvalidInput`, if the options allow nothing, create or truncate
    /// without writing, or both truncate and append.
    pub fn open<F>(&self, event_loop: &Loop, path: impl AsRef<Path>, done: F) -> io::Result<()>
    where
        F: FnOnce(&Loop, io::Result<File>) + 'static,
    {
        let (path, flags) = (to_c(path.as_ref())?, self.flags()?);
        let mode = self.mode.unwrap_or(0o666) as c_int;
        // SAFETY: libuv copies the path, and the answer is a new descriptor.
        unsafe {
            let start = |l, raw, cb| uv_fs_open(l, raw, path.as_ptr(), flags, mode, cb);
            request::submit(event_loop, start, File::take, done)
        }
    }

    fn flags(&self) -> io::Result<c_int> {
        let refuse = |why| Err(io::Error::new(io::ErrorKind::InvalidInput, why));
        let access = match (self.read, self.write || self.append) {
            (false, false) => return refuse("a file must be opened to read, write or append"),
            (true, false) if self.truncate || self.create || self.create_new => {
                return refuse("creating or truncating a file needs write or append");
            }
            _ if self.truncate && self.append => return refuse("truncate excludes append"),
            (true, false) => O_RDONLY,
            (false, true) => O_WRONLY,
            (true, true) => O_RDWR,
        };
        let flag = |wanted, flag| if wanted { flag } else { 0 };
        Ok(access
            | flag(self.append, O_APPEND)
            | flag(self.truncate, O_TRUNC)
            | flag(self.create, O_CREAT)
            | flag(self.create_new, O_CREAT | O_EXCL))
    }
}
