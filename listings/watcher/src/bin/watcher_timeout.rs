//! What an idle handle does to the poll's timeout.

use std::cell::Cell;
use std::mem::zeroed;

use libuv_sys2::{
    uv_backend_timeout, uv_close, uv_handle_t, uv_idle_init, uv_idle_start, uv_idle_t,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_prepare_init, uv_prepare_start, uv_prepare_stop,
    uv_prepare_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT, uv_unref,
};

extern "C" fn nothing(_: *mut uv_idle_t) {}

unsafe extern "C" fn count(prepare: *mut uv_prepare_t) {
    // SAFETY: `data` points to a `Cell<u32>` until the loop is closed.
    let iterations = unsafe { &*(*prepare).data.cast::<Cell<u32>>() };
    iterations.set(iterations.get() + 1);
    if iterations.get() == 10_000 {
        // SAFETY: the handle is initialised.
        assert_eq!(unsafe { uv_prepare_stop(prepare) }, 0);
    }
}

unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the handle came from a `Box<T>`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

fn main() {
    // SAFETY: the loop, the handles and the counter stay on the heap until they are done with.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let prepare = Box::into_raw(Box::new(zeroed::<uv_prepare_t>()));
        assert_eq!(uv_prepare_init(event_loop, prepare), 0);
        let idle = Box::into_raw(Box::new(zeroed::<uv_idle_t>()));
        assert_eq!(uv_idle_init(event_loop, idle), 0);
        let iterations = Box::into_raw(Box::new(Cell::new(0_u32)));
        (*prepare).data = iterations.cast();

        // ANCHOR: main
        let show = |what| println!("{what:22} {:2}", uv_backend_timeout(event_loop));

        assert_eq!(uv_prepare_start(prepare, Some(count)), 0);
        // The answer is 0 until a poll has registered libuv's own descriptors.
        uv_run(event_loop, UV_RUN_NOWAIT);
        show("prepare");
        assert_eq!(uv_idle_start(idle, Some(nothing)), 0);
        show("and idle");
        uv_unref(idle.cast());
        show("with idle unreferenced");

        uv_run(event_loop, UV_RUN_DEFAULT);
        println!("{} iterations without an event", (*iterations).get());
        // ANCHOR_END: main

        uv_close(prepare.cast(), Some(on_close::<uv_prepare_t>));
        uv_close(idle.cast(), Some(on_close::<uv_idle_t>));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        drop(Box::from_raw(iterations));
    }
}
