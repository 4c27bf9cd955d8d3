//! The tracer's end of the memory that it shares with the hooks; ring.h is the other.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{ptr, slice};

const HEAD: usize = 0;
const TAIL: usize = 8;
const BRIEF: usize = 9;
const START: usize = 16;
const RING_WORDS: usize = 1 << 20;
const MAPPED: usize = (START + RING_WORDS) * 8;
const MAP_BYTES: usize = 1 << 28;

#[derive(Clone, Copy)]
pub enum Kind {
    Phase,
    Call,
    Refused,
    State,
    Queued,
    Enter,
    OwnCode,
    Leave,
    Output,
    LoopClose,
    Task,
}

pub struct Record<'a> {
    pub kind: Kind,
    pub thread: u64,
    /// In nanoseconds, on the monotonic clock.
    pub time: u64,
    pub fields: [u64; 4],
    /// Most often a stack, innermost frame first.
    pub rest: &'a [u64],
}

pub struct Ring {
    pub file: File,
    words: *const AtomicU64,
}

impl Ring {
    /// `own` is the map of the program's own code.
    pub fn new(own: &[u8]) -> io::Result<Self> {
        // SAFETY: the name is a C string.
        let fd = unsafe { libc::memfd_create(c"trace".as_ptr(), libc::MFD_CLOEXEC) };
        if fd < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new.
        let file = unsafe { File::from_raw_fd(fd) };
        file.set_len((MAPPED + MAP_BYTES) as u64)?;
        file.write_all_at(own, MAPPED as u64)?;

        let (access, fd) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: a new mapping, of a file that is long enough.
        let words = unsafe { libc::mmap(ptr::null_mut(), MAPPED, access, libc::MAP_SHARED, fd, 0) };
        if words == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        let words = words.cast();
        Ok(Self { file, words })
    }

    fn words(&self) -> &[AtomicU64] {
        // SAFETY: mapped until `drop`, and atomics may change under a shared reference.
        unsafe { slice::from_raw_parts(self.words, START + RING_WORDS) }
    }

    /// Tells the hooks to leave out what only the steps need.
    pub fn be_brief(&self) {
        self.words()[BRIEF].store(1, Ordering::Relaxed);
    }

    /// Hands over the records that are waiting.
    pub fn drain(&self, mut take: impl FnMut(Record)) {
        use Kind::*;
        const KINDS: [Kind; 11] = [
            Phase, Call, Refused, State, Queued, Enter, OwnCode, Leave, Output, LoopClose, Task,
        ];
        let words = self.words();
        let word = |at: u64| words[START + at as usize % RING_WORDS].load(Ordering::Relaxed);
        let head = words[HEAD].load(Ordering::Acquire);
        let mut tail = words[TAIL].load(Ordering::Relaxed);
        let mut rest = Vec::new();
        while tail < head {
            let header = word(tail);
            let end = tail + 6 + (header >> 8 & 0xffff);
            rest.clear();
            rest.extend((tail + 6..end).map(word));
            take(Record {
                kind: KINDS[header as u8 as usize],
                thread: header >> 32,
                time: word(tail + 1),
                fields: [2, 3, 4, 5].map(|field| word(tail + field)),
                rest: &rest,
            });
            tail = end;
            words[TAIL].store(tail, Ordering::Release);
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        // SAFETY: mapped in `new`, and no borrow of it is left.
        unsafe { libc::munmap(self.words.cast_mut().cast(), MAPPED) };
    }
}

/// The time, on the records' clock.
pub fn now() -> u64 {
    // SAFETY: a `timespec` is two integers, which the call fills in.
    let time = unsafe {
        let mut time = std::mem::zeroed();
        libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time);
        time
    };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
