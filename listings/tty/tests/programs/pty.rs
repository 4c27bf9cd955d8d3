//! A real pseudo-terminal.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::fs::OpenOptionsExt;

pub struct Pty {
    /// The side that a terminal emulator holds.
    pub keyboard: File,
    /// The side that a program holds.
    pub terminal: File,
}

impl Pty {
    /// Both sides are close-on-exec from the start, so no other test's child keeps them.
    pub fn open() -> Self {
        let mut options = OpenOptions::new();
        options.read(true).write(true).custom_flags(libc::O_NOCTTY);
        let keyboard = options.open("/dev/ptmx").unwrap();
        let mut name = [0; 64];
        // SAFETY: `name` has the stated length, and the new descriptor has no other owner.
        let terminal = unsafe {
            assert_eq!(libc::unlockpt(keyboard.as_raw_fd()), 0);
            let status = libc::ptsname_r(keyboard.as_raw_fd(), name.as_mut_ptr(), name.len());
            assert_eq!(status, 0);
            let fd = libc::open(
                name.as_ptr(),
                libc::O_RDWR | libc::O_NOCTTY | libc::O_CLOEXEC,
            );
            assert!(fd >= 0);
            File::from_raw_fd(fd)
        };
        Self { keyboard, terminal }
    }

    pub fn press(&self, keys: &[u8]) {
        (&self.keyboard).write_all(keys).unwrap();
    }
}

pub fn is_blocking(file: &impl AsRawFd) -> bool {
    // SAFETY: this `fcntl` command takes no pointers.
    unsafe { libc::fcntl(file.as_raw_fd(), libc::F_GETFL) & libc::O_NONBLOCK == 0 }
}
