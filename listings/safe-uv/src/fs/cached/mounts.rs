//! Telling whether a file is on a local file system. `statfs` would ask the server if it is not.

use std::cell::Cell;
use std::os::fd::BorrowedFd;
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, Statx, StatxFlags, statx};

use crate::fs::Metadata;

/// Those that keep a cached file's metadata in memory, and ask nobody before they open it.
const LOCAL: [&str; 6] = ["ext2", "ext3", "ext4", "xfs", "btrfs", "f2fs"];
/// From Linux 6.8, a mount has a number that is never used again.
const UNIQUE: StatxFlags = StatxFlags::from_bits_retain(0x4000);
/// For how long a number that can be used again is trusted.
const TRUST: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Verdict {
    mount: (u64, u32, u32),
    is_local: bool,
    expires: Option<Instant>,
}

thread_local! {
    /// The latest first.
    static KNOWN: [Cell<Option<Verdict>>; 8] = const { [const { Cell::new(None) }; 8] };
}

/// The file's metadata, if its file system is local.
pub fn local_metadata(file: BorrowedFd) -> Option<Metadata> {
    let found = ask(file, StatxFlags::BASIC_STATS | StatxFlags::MNT_ID | UNIQUE)?;
    let mount = (found.stx_mnt_id, found.stx_dev_major, found.stx_dev_minor);
    let applies = |it: &Verdict| it.mount == mount && it.expires.is_none_or(|t| Instant::now() < t);
    let verdict = KNOWN.with(|known| {
        known
            .iter()
            .filter_map(Cell::get)
            .find(applies)
            .or_else(|| {
                let verdict = Some(Verdict {
                    mount,
                    is_local: is_listed_as_local(file)?,
                    expires: (found.stx_mask & UNIQUE.bits() == 0).then(|| Instant::now() + TRUST),
                });
                known.iter().fold(verdict, |newer, it| it.replace(newer));
                verdict
            })
    })?;
    verdict.is_local.then(|| Metadata::from_statx(&found))
}

fn ask(file: BorrowedFd, wanted: StatxFlags) -> Option<Statx> {
    let flags = AtFlags::EMPTY_PATH | AtFlags::STATX_DONT_SYNC;
    statx(file, c"", flags, wanted).ok()
}

fn is_listed_as_local(file: BorrowedFd) -> Option<bool> {
    let start = format!("{} ", ask(file, StatxFlags::MNT_ID)?.stx_mnt_id);
    let table = std::fs::read("/proc/thread-self/mountinfo").ok()?;
    let table = String::from_utf8_lossy(&table);
    let line = table.lines().find(|line| line.starts_with(&start));
    let kind = line.and_then(|line| line.split_once(" - ")?.1.split(' ').next());
    Some(kind.is_some_and(|kind| LOCAL.contains(&kind)))
}
