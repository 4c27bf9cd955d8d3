//! What every handle shares: one allocation with two owners, you and libuv.

use std::cell::UnsafeCell;
use std::ffi::c_int;
use std::io;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr;
use std::rc::{Rc, Weak};

use libuv_sys2::{uv_close_cb, uv_handle_t, uv_loop_t, uv_ref, uv_unref};

use crate::Loop;
use crate::runtime::closing;
use crate::runtime::error::{check, closed};
use crate::runtime::host;

// ANCHOR: types
/// The Rust side of a handle.
pub(crate) trait State {
    /// Drops the user's callbacks, which may be what owns the handle.
    fn release(&self);

    /// Takes the handle away from other threads, just before it closes.
    fn stop_senders(&self) {}

    /// # Safety
    /// The handle is open and has this state, and `on_close` is its close callback.
    #[inline]
    unsafe fn close(handle: *mut uv_handle_t, on_close: uv_close_cb) {
        // SAFETY: the caller vouches for both.
        unsafe { closing::close(handle, on_close) };
    }
}

/// `raw` comes first, so libuv's pointer to it is also a pointer to this.
#[repr(C)]
struct Block<Raw, S> {
    raw: UnsafeCell<MaybeUninit<Raw>>,
    state: S,
}

/// The user's share of a `Block`. libuv holds the other until the close callback.
pub(crate) struct Handle<Raw, S: State>(Rc<Block<Raw, S>>);

impl<Raw, S: State> Drop for Handle<Raw, S> {
    #[inline]
    fn drop(&mut self) {
        self.close();
    }
}
// ANCHOR_END: types

impl<Raw, S: State> Handle<Raw, S> {
    /// # Safety
    /// `event_loop` is open and not being dropped. `Raw` is a handle type, and
    /// `init` is its init function, which keeps no pointer if it fails.
    #[inline]
    pub unsafe fn new(
        event_loop: *mut uv_loop_t,
        state: S,
        init: impl FnOnce(*mut uv_loop_t, *mut Raw) -> c_int,
    ) -> io::Result<Self> {
        // SAFETY: a guest lives for as long as it is listed.
        let guest = host::find(event_loop).map(|guest| unsafe { guest.as_ref() });
        guest.map_or(Ok(()), host::Guest::admit)?;
        let raw = UnsafeCell::new(MaybeUninit::uninit());
        let block = Rc::new(Block { raw, state });
        check(init(event_loop, Rc::as_ptr(&block).cast_mut().cast()))?;

        let libuvs_share = Rc::into_raw(Rc::clone(&block)).cast_mut();
        let header = libuvs_share.cast::<uv_handle_t>();
        // SAFETY: the handle is open, and this is how it must be closed.
        unsafe {
            closing::mark(header, Self::start_close);
            if let Some(guest) = guest {
                guest.handle_opened(header);
            }
        }
        Ok(Self(block))
    }

    unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
        // SAFETY: this is the share that `new` gave to libuv, which is done with it.
        unsafe {
            Loop::enter((*handle).loop_, move |event_loop| {
                if let Some(guest) = &event_loop.inner().guest {
                    guest.handle_closed(handle);
                }
                let block = Rc::from_raw(handle.cast::<Block<Raw, S>>());
                block.state.release();
            });
        }
    }

    /// # Safety
    /// The handle is open, and `new` made it with these types.
    #[inline]
    unsafe extern "C" fn start_close(handle: *mut uv_handle_t) {
        // SAFETY: the caller vouches for the handle, and with `data` null nobody closes it again.
        unsafe {
            (*handle).data = ptr::null_mut();
            Self::state_of(handle.cast()).stop_senders();
            S::close(handle, Some(Self::on_close));
        }
    }

    /// Runs `body` from a callback, with a view of the handle that owns no share.
    ///
    /// # Safety
    /// `raw` came from a `Handle` of this type, and libuv is calling back for it.
    #[inline]
    pub unsafe fn enter<T>(raw: *mut Raw, wrap: fn(Self) -> T, body: impl FnOnce(&Loop, &T)) {
        // SAFETY: libuv's share lasts until the close callback, which cannot run
        // before this one returns, since nested runs are refused.
        unsafe {
            let view = ManuallyDrop::new(wrap(Self(Rc::from_raw(raw.cast()))));
            Loop::enter((*raw.cast::<uv_handle_t>()).loop_, |event_loop| {
                body(event_loop, &view)
            });
        }
    }

    #[inline]
    pub fn state(&self) -> &S {
        &self.0.state
    }

    /// # Safety
    /// `raw` came from a `Handle` of this type, and outlives the reference.
    pub unsafe fn state_of<'a>(raw: *mut Raw) -> &'a S {
        // SAFETY: the caller vouches for the pointer.
        unsafe { &(*raw.cast::<Block<Raw, S>>()).state }
    }

    /// The pointer to give to libuv. A loop closes its handles before it goes,
    /// so while a handle is open its loop is too.
    #[inline]
    pub fn open(&self) -> io::Result<*mut Raw> {
        if self.is_closed() {
            Err(closed())
        } else {
            Ok(self.header().cast())
        }
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        // SAFETY: this reads only the handle, and our share keeps that alive.
        unsafe { (*self.header()).data.is_null() || closing::by_host(self.header()) }
    }

    #[inline]
    pub fn close(&self) {
        // SAFETY: `new` made this handle, and `data` is null unless it is open.
        unsafe {
            if !(*self.header()).data.is_null() {
                Self::start_close(self.header());
            }
        }
    }

    pub fn set_referenced(&self, referenced: bool) {
        let set = if referenced { uv_ref } else { uv_unref };
        if !self.is_closed() {
            // SAFETY: the handle is open.
            unsafe { set(self.header()) };
        }
    }

    /// Gives up the user's share without closing. The loop's drop closes the handle.
    pub fn leave_open(self) {
        // SAFETY: the share is read once, and `self` is never dropped.
        drop(unsafe { ptr::read(&ManuallyDrop::new(self).0) });
    }

    pub fn link(&self) -> Link<Raw, S> {
        Link(Rc::downgrade(&self.0))
    }

    #[inline]
    fn header(&self) -> *mut uv_handle_t {
        Rc::as_ptr(&self.0).cast_mut().cast()
    }
}

/// Lets a request or another handle bring this one its events, without keeping it open.
pub(crate) struct Link<Raw, S>(Weak<Block<Raw, S>>);

impl<Raw, S> Clone for Link<Raw, S> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<Raw, S: State> Link<Raw, S> {
    /// Runs `body` with a view of the handle, if that is still open.
    pub fn visit<T>(&self, wrap: fn(Handle<Raw, S>) -> T, body: impl FnOnce(&T)) {
        let Some(block) = self.0.upgrade() else {
            return;
        };
        // SAFETY: the view is never dropped, and `block` outlives it.
        let handle = ManuallyDrop::new(Handle(unsafe { ptr::read(&block) }));
        if !handle.is_closed() {
            body(&ManuallyDrop::new(wrap(ManuallyDrop::into_inner(handle))));
        }
    }
}

/// The methods that every public handle type has. Its field 0 is a `Handle`.
macro_rules! common_methods {
    ($name:ident $(<$kind:ident: $bound:ident>)?) => {
        common_methods!($name$(<$kind: $bound>)?, without set_referenced);

        impl$(<$kind: $bound>)? $name$(<$kind>)? {
            /// Sets whether the handle keeps its loop running while it is
            /// active. At first it does.
            pub fn set_referenced(&self, referenced: bool) {
                self.0.set_referenced(referenced);
            }
        }
    };
    ($name:ident $(<$kind:ident: $bound:ident>)?, without set_referenced) => {
        impl$(<$kind: $bound>)? $name$(<$kind>)? {
            /// Closes the handle now, as dropping it would. It delivers no more
            /// events, and whatever would start it again returns an error.
            #[inline]
            pub fn close(&self) {
                self.0.close();
            }

            /// Whether the handle has been closed, by you, by dropping its loop or by a host.
            #[inline]
            pub fn is_closed(&self) -> bool {
                self.0.is_closed()
            }

            /// The raw handle, or an error if it is closed.
            /// [`Loop::as_raw`](crate::Loop::as_raw) says what you may do with it.
            pub fn as_raw(&self) -> std::io::Result<*mut libuv_sys2::uv_handle_t> {
                self.0.open().map(|raw| raw.cast())
            }
        }

        impl$(<$kind: $bound>)? std::fmt::Debug for $name$(<$kind>)? {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.debug_struct(stringify!($name))
                    .field("closed", &self.is_closed())
                    .finish()
            }
        }
    };
}
pub(crate) use common_methods;
