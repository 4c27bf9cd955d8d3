//! Takes a timer through its states, and asks whether the loop is alive.

use std::mem::zeroed;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_has_ref, uv_is_active, uv_is_closing, uv_loop_alive, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_ref, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_timer_init, uv_timer_start, uv_timer_stop, uv_timer_t, uv_unref,
};

/// Prints one row: the state of `handle`, and that of its loop.
///
/// # Safety
/// The handle is initialised, and not yet freed.
unsafe fn report(step: &str, handle: *const uv_handle_t) {
    let mut states = Vec::new();
    // SAFETY: the caller vouches for the handle, and its loop outlives it.
    let alive = unsafe {
        states.extend((uv_is_active(handle) != 0).then_some("active"));
        states.extend((uv_has_ref(handle) != 0).then_some("referenced"));
        states.extend((uv_is_closing(handle) != 0).then_some("closing"));
        uv_loop_alive((*handle).loop_) != 0
    };
    let verdict = if alive { "alive" } else { "dead" };
    println!("{step:<14} {:<19} loop {verdict}", states.join(" "));
}

unsafe extern "C" fn on_timer(_timer: *mut uv_timer_t) {}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
}

fn main() {
    // SAFETY: every struct stays at its heap address until its last callback,
    // and `handle` is not used after the run that frees it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: steps
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        let handle = timer.cast::<uv_handle_t>();
        report("init", handle);

        assert_eq!(uv_timer_start(timer, Some(on_timer), 1000, 0), 0);
        report("start", handle);
        uv_unref(handle);
        report("unref", handle);
        uv_ref(handle);
        uv_ref(handle);
        uv_unref(handle);
        report("ref ref unref", handle);
        uv_ref(handle);
        assert_eq!(uv_timer_stop(timer), 0);
        report("ref stop", handle);
        uv_close(handle, Some(on_close));
        report("close", handle);
        // ANCHOR_END: steps

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
