//! `AsFd` for a handle, which may be closed while its descriptor is borrowed.

#[cfg(unix)]
use std::cell::OnceCell;
#[cfg(unix)]
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd, RawFd};

use libuv_sys2::uv_handle_t;

/// What a handle lends: a duplicate, since libuv frees its own number as soon as it closes.
#[derive(Default)]
pub(crate) struct Duplicate(#[cfg(unix)] OnceCell<OwnedFd>);

impl Duplicate {
    #[cfg(unix)]
    pub fn lend(&self, make: impl FnOnce() -> std::io::Result<OwnedFd>) -> BorrowedFd<'_> {
        let made = || make().ok().map(|made| self.0.get_or_init(|| made));
        match self.0.get().or_else(made) {
            Some(duplicate) => duplicate.as_fd(),
            // SAFETY: no file can ever have this number, so every use of it fails with `EBADF`.
            None => unsafe { BorrowedFd::borrow_raw(RawFd::MAX) },
        }
    }

    /// # Safety
    /// This is part of `handle`, which has just started to close.
    #[inline]
    pub unsafe fn close(&self, _handle: *mut uv_handle_t) {
        #[cfg(unix)]
        if let Some(duplicate) = self.0.get() {
            // SAFETY: the caller vouches for the handle.
            unsafe { close_but_keep_number(duplicate.as_raw_fd(), _handle) };
        }
    }
}

/// Closes a file, by pointing its number at the loop's own descriptor.
///
/// # Safety
/// `handle` owns the number, and has just started to close.
#[cfg(unix)]
pub(crate) unsafe fn close_but_keep_number(number: RawFd, handle: *mut uv_handle_t) {
    // SAFETY: the loop of a closing handle is open, and libuv has let go of the file.
    unsafe {
        let placeholder = libuv_sys2::uv_backend_fd((*handle).loop_);
        #[cfg(target_os = "linux")]
        libc::dup3(placeholder, number, libc::O_CLOEXEC);
        #[cfg(not(target_os = "linux"))]
        libc::fcntl(
            libc::dup2(placeholder, number),
            libc::F_SETFD,
            libc::FD_CLOEXEC,
        );
    }
}

/// For a handle whose state has a `duplicate`.
macro_rules! lends_descriptor {
    ($name:ident $(<$kind:ident: $bound:ident>)?) => {
        /// The first call makes a duplicate, which lasts until the handle closes. After that, or
        /// while the process has no descriptor to spare, whatever you do to the socket fails.
        #[cfg(unix)]
        impl$(<$kind: $bound>)? std::os::fd::AsFd for $name$(<$kind>)? {
            fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
                let make = || self.0.with_socket(|socket| socket.as_fd().try_clone_to_owned());
                self.0.state().duplicate.lend(make)
            }
        }
    };
}
pub(crate) use lends_descriptor;
