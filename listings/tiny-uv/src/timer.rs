//! A handle: memory that the user and libuv share.

// ANCHOR: types
use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop};
use std::rc::Rc;
use std::{io, ptr};

use libuv_sys2::{
    uv_handle_t, uv_is_closing, uv_timer_init, uv_timer_start, uv_timer_stop, uv_timer_t,
};

use crate::{Loop, check, close, guard};

type Callback = Box<dyn FnMut(&Timer)>;

#[repr(C)]
struct Block {
    raw: UnsafeCell<uv_timer_t>,
    callback: Cell<Option<Callback>>,
}

/// One share of the block. libuv holds the other until `on_close`.
pub struct Timer(Rc<Block>);
// ANCHOR_END: types

// ANCHOR: life
impl Timer {
    pub fn new(event_loop: &Loop) -> io::Result<Self> {
        // SAFETY: zeroes are a blank timer, and the block stays at its heap address.
        unsafe {
            let (raw, callback) = (mem::zeroed(), Cell::new(None));
            let block = Rc::new(Block { raw, callback });
            let raw = Rc::as_ptr(&block).cast_mut().cast::<uv_timer_t>();
            check(uv_timer_init(event_loop.raw(), raw))?;
            (*raw).data = on_close as *mut c_void;
            let _libuvs_share = Rc::into_raw(Rc::clone(&block));
            Ok(Self(block))
        }
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: our share keeps the handle alive, and `new` has set its `data`.
        unsafe { close(Rc::as_ptr(&self.0).cast_mut().cast(), ptr::null_mut()) };
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: this is libuv's share, and libuv is done with it.
    unsafe {
        let block = Rc::from_raw(handle.cast::<Block>());
        guard((*handle).loop_, || block.callback.set(None));
    }
}
// ANCHOR_END: life

// ANCHOR: start
impl Timer {
    /// Calls `callback` once, after `delay` milliseconds.
    pub fn start(&self, delay: u64, callback: impl FnMut(&Timer) + 'static) -> io::Result<()> {
        // SAFETY: the timer is open, and so is its loop.
        check(unsafe { uv_timer_start(self.open()?, Some(on_timer), delay, 0) })?;
        self.0.callback.set(Some(Box::new(callback)));
        Ok(())
    }

    pub fn stop(&self) {
        if let Ok(raw) = self.open() {
            // SAFETY: as in `start`.
            unsafe { uv_timer_stop(raw) };
        }
    }

    fn open(&self) -> io::Result<*mut uv_timer_t> {
        let raw = Rc::as_ptr(&self.0).cast_mut().cast::<uv_timer_t>();
        // SAFETY: our share keeps the handle's flags readable, even after its loop has gone.
        match unsafe { uv_is_closing(raw.cast()) } {
            0 => Ok(raw),
            _ => Err(io::Error::other("the timer is closed")),
        }
    }
}
// ANCHOR_END: start

// ANCHOR: on_timer
unsafe extern "C" fn on_timer(raw: *mut uv_timer_t) {
    // SAFETY: libuv's share lasts until `on_close`, which cannot come before this returns,
    // because `run` refuses to nest.
    unsafe {
        let timer = ManuallyDrop::new(Timer(Rc::from_raw(raw.cast())));
        guard((*raw).loop_, || {
            if let Some(mut callback) = timer.0.callback.take() {
                callback(&timer);
                let replacement = timer.0.callback.take();
                timer.0.callback.set(replacement.or(Some(callback)));
            }
        });
    }
}
// ANCHOR_END: on_timer
