//! `RESOLVE_CACHED` and `RWF_NOWAIT`, which make a lookup and a read fail instead of waiting.

use std::fs::{self, File};
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path};
use std::sync::LazyLock;

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, SeekFrom, fcntl_getfl, openat2, seek};
use rustix::io::Errno;

use super::mounts::local_metadata;
use crate::fs::Metadata;

/// Copying more than this would itself hold up the loop.
const LONGEST: usize = 256 * 1024;

/// `NONBLOCK` refuses to wait for another process's lease, and does nothing to a read.
const TO_READ: OFlags = OFlags::CLOEXEC
    .union(OFlags::NONBLOCK)
    .union(OFlags::NOCTTY);

/// `RESOLVE_CACHED` came in Linux 5.12. So this also rules out 5.9 and
/// 5.10, where `RWF_NOWAIT` can report an end that is not there.
static SUPPORTED: LazyLock<bool> = LazyLock::new(|| {
    let flags = OFlags::PATH | OFlags::CLOEXEC;
    let root = openat2(CWD, "/", flags, Mode::empty(), ResolveFlags::CACHED);
    matches!(root, Ok(_) | Err(Errno::AGAIN | Errno::MFILE))
});

/// Finds a file without opening it. An open could wake a FIFO's writer, or wait for a server.
fn locate(from: impl AsFd, path: &Path, rules: ResolveFlags) -> Result<OwnedFd, Errno> {
    if !*SUPPORTED {
        return Err(Errno::NOSYS);
    }
    let (flags, rules) = (OFlags::PATH | OFlags::CLOEXEC, rules | ResolveFlags::CACHED);
    openat2(from, path, flags, Mode::empty(), rules)
}

pub fn metadata(path: &Path) -> Option<Metadata> {
    local_metadata(locate(CWD, path, ResolveFlags::empty()).ok()?.as_fd())
}

/// Also gives the file's length.
pub fn open(path: &Path) -> Option<(File, u64)> {
    match open_without_links(CWD, path) {
        Err(Errno::LOOP) => {}
        opened => return opened.ok().map(|(file, metadata)| (file, metadata.len())),
    }
    let found = locate(CWD, path, ResolveFlags::empty()).ok()?;
    let metadata = local_metadata(found.as_fd()).filter(Metadata::is_file)?;
    // By now a link could lead anywhere. This is slower, but is the very file that was found.
    let name = format!("/proc/thread-self/fd/{}", found.as_raw_fd());
    let file = rustix::fs::open(name, TO_READ, Mode::empty()).ok()?;
    Some((file.into(), metadata.len()))
}

pub fn read(path: &Path) -> Option<Vec<u8>> {
    let ((file, length), mut bytes) = (open(path)?, Vec::new());
    let length = usize::try_from(length).ok()?;
    read_onto(&file, &mut bytes, length, Some(0)).then_some(bytes)
}

pub fn open_beneath(folder: &Path, path: &Path) -> Option<(File, fs::Metadata)> {
    let descends = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    if !path.components().all(descends) {
        return None;
    }
    match open_without_links(CWD, &folder.join(path)) {
        // The link may be in the folder's own path, which is allowed.
        Err(Errno::LOOP) => locate(CWD, folder, ResolveFlags::empty())
            .and_then(|folder| open_without_links(folder, path))
            .ok(),
        opened => opened.ok(),
    }
}

fn open_without_links(from: impl AsFd, path: &Path) -> Result<(File, fs::Metadata), Errno> {
    let rules = ResolveFlags::NO_SYMLINKS | ResolveFlags::CACHED;
    let found = local_metadata(locate(&from, path, rules)?.as_fd());
    let found = found.filter(Metadata::is_file).ok_or(Errno::AGAIN)?;
    let file = File::from(openat2(from, path, TO_READ, Mode::empty(), rules)?);
    match file.metadata() {
        Ok(it) if it.is_file() && (it.dev(), it.ino()) == found.identity() => Ok((file, it)),
        _ => Err(Errno::AGAIN),
    }
}

pub fn is_local(file: &File) -> bool {
    *SUPPORTED
        && local_metadata(file.as_fd()).is_some_and(|it| it.is_file())
        && fcntl_getfl(file).is_ok_and(|flags| !flags.contains(OFlags::DIRECT))
}

pub fn read_onto(file: &File, bytes: &mut Vec<u8>, length: usize, offset: Option<u64>) -> bool {
    if length > LONGEST || !*SUPPORTED {
        return false;
    }
    bytes.reserve_exact(length);
    let mut done = 0;
    // A short count means either the end or a page that is missing. The next call tells which.
    while done < length {
        let at = match offset.map(|offset| offset.saturating_add(done as u64).try_into()) {
            Some(Ok(at)) => at,
            Some(Err(_)) => return false,
            None => -1,
        };
        let room = &mut bytes.spare_capacity_mut()[done..length];
        let room = libc::iovec {
            iov_base: room.as_mut_ptr().cast(),
            iov_len: room.len(),
        };
        // SAFETY: the file is open, and `room` is ours to write to.
        match unsafe { libc::preadv2(file.as_raw_fd(), &room, 1, at, libc::RWF_NOWAIT) } {
            0 => break,
            count @ 1.. => done += count as usize,
            _ if offset.is_some() || done == 0 => return false,
            _ if seek(file, SeekFrom::Current(-(done as i64))).is_ok() => return false,
            _ => break,
        }
    }
    // SAFETY: the kernel has written that many bytes.
    unsafe { bytes.set_len(bytes.len() + done) };
    true
}
