//! A real loop for tests of the listings' own types.

use std::mem::zeroed;

use libuv_sys2::{
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

/// Declare it before its handles' owners, so that it is dropped after them.
pub struct Loop(pub *mut uv_loop_t);

impl Loop {
    pub fn new() -> Self {
        // SAFETY: the loop stays at its heap address until `drop` closes it.
        unsafe {
            let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
            assert_eq!(uv_loop_init(event_loop), 0);
            Self(event_loop)
        }
    }

    pub fn run(&self) {
        // SAFETY: the loop is open until `drop`.
        unsafe { uv_run(self.0, UV_RUN_DEFAULT) };
    }
}

impl Drop for Loop {
    fn drop(&mut self) {
        self.run();
        // SAFETY: the loop came from `Box::into_raw`, and is freed only once closed.
        unsafe {
            assert_eq!(uv_loop_close(self.0), 0);
            drop(Box::from_raw(self.0));
        }
    }
}
