//! A request and what it owns, in one allocation that its callback frees.

use std::ffi::c_int;
use std::io;
use std::mem::MaybeUninit;

use crate::runtime::error::check;

/// `raw` comes first, so libuv's pointer to it is also a pointer to this.
#[repr(C)]
pub(crate) struct Request<Raw, T> {
    raw: MaybeUninit<Raw>,
    pub owned: T,
}

impl<Raw, T> Request<Raw, T> {
    /// Hands a new request to `submit`. If that fails no callback comes, so it is freed here.
    pub fn submit(owned: T, submit: impl FnOnce(*mut Self) -> c_int) -> io::Result<()> {
        let raw = MaybeUninit::zeroed();
        let request = Box::into_raw(Box::new(Self { raw, owned }));
        // SAFETY: libuv keeps no pointer to a request that it refuses.
        check(submit(request)).inspect_err(|_| drop(unsafe { Self::finish(request.cast()) }))
    }

    /// # Safety
    /// `raw` came from `submit` on this type, and libuv is done with it.
    pub unsafe fn finish(raw: *mut Raw) -> T {
        // SAFETY: the caller vouches for the pointer.
        unsafe { Box::from_raw(raw.cast::<Self>()) }.owned
    }
}
