//! What `stat` says.

use std::time::{Duration, SystemTime};

use libuv_sys2::{uv_fs_t, uv_stat_t};

/// A file's type, size and time, from [`metadata`](super::metadata).
///
/// ```
/// use safe_uv::{Loop, fs};
///
/// let event_loop = Loop::new()?;
/// fs::metadata(&event_loop, ".", |_, found| assert!(found.unwrap().is_dir()))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Metadata {
    mode: u32,
    identity: (u64, u64),
    length: u64,
    modified: SystemTime,
}

/// The bits of a mode that hold the type. libuv uses Unix's values on Windows too.
const TYPE: u32 = 0o170_000;

fn time(seconds: i64, nanoseconds: u32) -> SystemTime {
    let distance = Duration::from_secs(seconds.unsigned_abs());
    let whole = match seconds {
        0.. => SystemTime::UNIX_EPOCH.checked_add(distance),
        _ => SystemTime::UNIX_EPOCH.checked_sub(distance),
    };
    let exact = whole.and_then(|whole| whole.checked_add(Duration::from_nanos(nanoseconds.into())));
    exact.unwrap_or(SystemTime::UNIX_EPOCH)
}

impl Metadata {
    pub(crate) fn new(stat: &uv_stat_t) -> Self {
        Self {
            mode: stat.st_mode as u32,
            identity: (stat.st_dev, stat.st_ino),
            length: stat.st_size,
            modified: time(stat.st_mtim.tv_sec as _, stat.st_mtim.tv_nsec as _),
        }
    }

    #[cfg(target_os = "linux")]
    pub(super) fn from_statx(stat: &rustix::fs::Statx) -> Self {
        let device = rustix::fs::makedev(stat.stx_dev_major, stat.stx_dev_minor);
        Self {
            mode: stat.stx_mode.into(),
            identity: (device, stat.stx_ino),
            length: stat.stx_size,
            modified: time(stat.stx_mtime.tv_sec, stat.stx_mtime.tv_nsec),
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

    /// Whether it is a symbolic link, which only [`symlink_metadata`](super::symlink_metadata) can find.
    pub fn is_symlink(&self) -> bool {
        self.mode & TYPE == 0o120_000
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
