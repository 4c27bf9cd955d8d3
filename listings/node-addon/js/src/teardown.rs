//! Hearing that a thread's JavaScript is ending, and making Node wait.

use std::ffi::c_void;
use std::ptr::null_mut;

use crate::sys::{self, napi_async_cleanup_hook_handle as Hook};
use crate::{Js, Result, catching, check};

// ANCHOR: teardown
/// Node keeps running the loop, though no more JavaScript, until this is dropped.
pub struct Teardown(Hook);

impl Drop for Teardown {
    fn drop(&mut self) {
        // SAFETY: Node gave this to `on_hook`, and waits for it.
        unsafe { sys::napi_remove_async_cleanup_hook(self.0) };
    }
}
// ANCHOR_END: teardown

impl Js<'_> {
    /// Calls `begin` when this Worker ends, or when the main thread runs out of work.
    pub fn on_teardown<F: FnOnce(Teardown) + 'static>(self, begin: F) -> Result<()> {
        let (hook, begin) = (Some(on_hook::<F> as _), Box::into_raw(Box::new(begin)));
        // SAFETY: `begin` is the `F` that the hook expects, and is freed here if there is no hook.
        unsafe {
            let status = sys::napi_add_async_cleanup_hook(self.env, hook, begin.cast(), null_mut());
            check(status).inspect_err(|_| drop(Box::from_raw(begin)))
        }
    }
}

unsafe extern "C" fn on_hook<F: FnOnce(Teardown)>(hook: Hook, begin: *mut c_void) {
    // SAFETY: `on_teardown` registered this with such a box, and Node calls it once.
    let begin = unsafe { Box::from_raw(begin.cast::<F>()) };
    _ = catching(|| {
        begin(Teardown(hook));
        Ok(())
    });
}
