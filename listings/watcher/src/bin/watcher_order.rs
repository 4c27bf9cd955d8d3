//! Prints the order of prepare handles A, B and C, when B once restarts A.

use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_prepare_init,
    uv_prepare_start, uv_prepare_stop, uv_prepare_t, uv_run,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
};

unsafe extern "C" fn say<const NAME: char>(_: *mut uv_prepare_t) {
    print!(" {NAME}");
}

// ANCHOR: callback
unsafe extern "C" fn on_b(b: *mut uv_prepare_t) {
    print!(" B");
    // SAFETY: `data` is null or A, and no handle is closing yet.
    unsafe {
        let a = (*b).data.cast::<uv_prepare_t>();
        (*b).data = ptr::null_mut(); // only the first time
        if !a.is_null() {
            assert_eq!(uv_prepare_stop(a), 0);
            assert_eq!(uv_prepare_start(a, Some(say::<'A'>)), 0);
        }
    }
}
// ANCHOR_END: callback

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: the handle came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_prepare_t>()) });
}

fn main() {
    // SAFETY: the loop and the handles stay at their heap addresses until they are closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let [a, b, c] = [say::<'A'>, on_b, say::<'C'>].map(|callback| {
            let prepare = Box::into_raw(Box::new(zeroed::<uv_prepare_t>()));
            assert_eq!(uv_prepare_init(event_loop, prepare), 0);
            assert_eq!(uv_prepare_start(prepare, Some(callback)), 0);
            prepare
        });
        (*b).data = a.cast();
        for iteration in 1..=3 {
            print!("iteration {iteration}:");
            uv_run(event_loop, UV_RUN_NOWAIT);
            println!();
        }

        for prepare in [a, b, c] {
            uv_close(prepare.cast(), Some(on_close));
        }
        uv_run(event_loop, UV_RUN_NOWAIT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
