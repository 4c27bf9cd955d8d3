//! What `stat` says.

use std::time::{Duration, SystemTime};

use libuv_sys2::{uv_fs_t, uv_stat_t};

/// A file's type, size and time, from [`metadata`](super::metadata), which has an example.
#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    mode: u32,
    identity: (u64, u64),
    length: u64,
    modified: SystemTime,
}

/// The bits of a mode that hold the type. libuv uses Unix's values on Windows too.
const TYPE: u32 = 0o170_000;

impl Metadata {
    pub(crate) fn new(stat: &uv_stat_t) -> Self {
        let seconds = Duration::from_secs(stat.st_mtim.tv_sec.unsigned_abs() as _);
        let fraction = Duration::from_nanos(stat.st_mtim.tv_nsec as _);
        let whole = match stat.st_mtim.tv_sec {
            0.. => SystemTime::UNIX_EPOCH.checked_add(seconds),
            _ => SystemTime::UNIX_EPOCH.checked_sub(seconds),
        };
        let modified = whole.and_then(|whole| whole.checked_add(fraction));
        Self {
            mode: stat.st_mode as u32,
            identity: (stat.st_dev, stat.st_ino),
            length: stat.st_size,
            modified: modified.unwrap_or(SystemTime::UNIX_EPOCH),
        }
    }

    /// # Safety
    /// The request is a `stat` of some kind, and has succeeded.
    pub(super) unsafe fn take(raw: *mut uv_fs_t) -> Self {
        // SAFETY: the caller vouches for the request.
        Self::new(unsafe { &(*raw).statbuf })
    }

    /// The size in bytes.
    #[expect(clippy::len_without_is_empty, reason = "as in std")]
    pub fn len(&self) -> u64 {
        self.length
    }

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.mode & TYPE == 0o100_000
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.mode & TYPE == 0o040_000
    }

    /// The permission bits, such as `0o644`.
    pub fn permissions(&self) -> u32 {
        self.mode & !TYPE
    }

    /// The numbers of its device and inode, which differ once a name leads to another file.
    pub fn identity(&self) -> (u64, u64) {
        self.identity
    }

    /// When the contents last changed.
    pub fn modified(&self) -> SystemTime {
        self.modified
    }
}
