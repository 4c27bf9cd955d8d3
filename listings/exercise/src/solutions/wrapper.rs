//! A sound wrapper for the idle watcher, on the layer of chapter 10.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::mem::{self, ManuallyDrop};
use std::rc::Rc;
use std::{io, ptr};

use exercises::checks::wrapper::Watcher;
use exercises::tiny_uv::{Loop, close, guard};
use libuv_sys2::{
    uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_stop, uv_idle_t, uv_is_closing,
};

type Callback = Box<dyn FnMut(&Idle)>;

#[repr(C)]
struct Block {
    raw: UnsafeCell<uv_idle_t>,
    callback: Cell<Option<Callback>>,
}

/// Dropping it closes it.
pub struct Idle(Rc<Block>);

pub fn wrapper(event_loop: &Loop) -> Idle {
    // SAFETY: zeroes are a blank watcher, and libuv's share keeps it in place until `on_close`.
    unsafe {
        let (raw, callback) = (mem::zeroed(), Cell::new(None));
        let block = Rc::new(Block { raw, callback });
        let raw: *mut uv_idle_t = Rc::into_raw(Rc::clone(&block)).cast_mut().cast();
        assert_eq!(uv_idle_init(event_loop.raw(), raw), 0);
        (*raw).data = on_close as *mut c_void;
        Idle(block)
    }
}

impl Idle {
    fn open(&self) -> Option<*mut uv_idle_t> {
        let raw: *mut uv_idle_t = Rc::as_ptr(&self.0).cast_mut().cast();
        // SAFETY: our share keeps the handle's flags readable.
        (unsafe { uv_is_closing(raw.cast()) } == 0).then_some(raw)
    }
}

impl Watcher for Idle {
    fn start(&self, callback: impl FnMut(&Idle) + 'static) -> io::Result<()> {
        let closed = || io::Error::other("the watcher is closed");
        let raw = self.open().ok_or_else(closed)?;
        // SAFETY: the watcher is open, and so is its loop.
        assert_eq!(unsafe { uv_idle_start(raw, Some(on_idle)) }, 0);
        self.0.callback.set(Some(Box::new(callback)));
        Ok(())
    }

    fn stop(&self) {
        if let Some(raw) = self.open() {
            // SAFETY: as in `start`.
            unsafe { uv_idle_stop(raw) };
        }
    }
}

impl Drop for Idle {
    fn drop(&mut self) {
        if let Some(raw) = self.open() {
            // SAFETY: the watcher is open, and its `data` is its close callback.
            unsafe { close(raw.cast(), ptr::null_mut()) };
        }
    }
}

unsafe extern "C" fn on_idle(raw: *mut uv_idle_t) {
    // SAFETY: libuv's share lasts until `on_close`, which needs a run that cannot nest.
    unsafe {
        let idle = ManuallyDrop::new(Idle(Rc::from_raw(raw.cast())));
        if let Some(mut callback) = idle.0.callback.take() {
            // Two guards, so that the closure goes back even if it panics.
            guard((*raw).loop_, || callback(&idle));
            guard((*raw).loop_, || {
                let replacement = idle.0.callback.take();
                idle.0.callback.set(replacement.or(Some(callback)));
            });
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: this is libuv's share, and libuv is done with it.
    unsafe {
        let block = Rc::from_raw(handle.cast::<Block>());
        guard((*handle).loop_, || block.callback.set(None));
    }
}
