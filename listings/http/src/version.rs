//! Telling whether an open file has been written to.

use std::fs::Metadata;
use std::time::Duration;

use crate::CHUNK;

/// Longer than a tick of the clock that dates files, and than an ordinary write.
const SETTLE: Duration = Duration::from_millis(20);

/// How long to wait if the file has only just been written to. That write may still
/// be going on, and another in the same tick would leave the time as it is.
pub(crate) fn time_to_settle(file: &Metadata) -> Option<Duration> {
    SETTLE.checked_sub(file.modified().ok()?.elapsed().ok()?)
}

/// A name for this version, by which a client can ask for the rest of it.
pub(crate) fn tag(file: &Metadata) -> String {
    #[cfg(unix)]
    let time = {
        use std::os::unix::fs::MetadataExt;
        file.ctime()
            .wrapping_mul(1_000_000_000)
            .wrapping_add(file.ctime_nsec())
    };
    #[cfg(windows)]
    let time = std::os::windows::fs::MetadataExt::last_write_time(file);
    format!("\"{time:x}-{:x}\"", file.len())
}

pub(crate) fn is_same(then: &Metadata, now: &Metadata) -> bool {
    // Between two chunks, a tool such as `cp -p` can write and then set the time back.
    (then.len(), then.modified().ok()) == (now.len(), now.modified().ok())
        && (then.len() <= CHUNK || !was_touched(then, now))
}

/// Goes by the time of the last change of any kind, which no program can set.
#[cfg(unix)]
fn was_touched(then: &Metadata, now: &Metadata) -> bool {
    use std::os::unix::fs::MetadataExt;
    // Renaming a new file over this one moves that time too, but only takes a link away.
    (then.ctime(), then.ctime_nsec()) != (now.ctime(), now.ctime_nsec())
        && then.nlink() == now.nlink()
}

#[cfg(windows)]
fn was_touched(_: &Metadata, _: &Metadata) -> bool {
    false
}
