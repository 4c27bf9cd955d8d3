//! Closes whatever is left on a loop, without a list of its handles.

use std::ffi::{CStr, c_void};
use std::io::{self, Write};
use std::mem::zeroed;
use std::ptr;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_handle_type_UV_TIMER as UV_TIMER, uv_handle_type_name, uv_is_closing,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE,
    uv_timer_init, uv_timer_start, uv_timer_t, uv_walk,
};

// ANCHOR: teardown
/// Closes every handle, waits for every request, and frees the loop.
///
/// # Safety
/// The loop came from `Box::into_raw` and is not running. `on_close` can free
/// each of its handles. No callback closes one again or uses one that is freed,
/// and nothing uses the loop afterwards.
unsafe fn tear_down(event_loop: *mut uv_loop_t) {
    // SAFETY: the caller vouches for the loop, which is freed only once closed.
    unsafe {
        // A callback that runs here may open another handle or call `uv_stop`.
        while uv_loop_close(event_loop) != 0 {
            uv_walk(event_loop, Some(close_if_open), ptr::null_mut());
            uv_run(event_loop, UV_RUN_ONCE);
        }
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn close_if_open(handle: *mut uv_handle_t, _: *mut c_void) {
    // SAFETY: `uv_walk` visits only handles whose close callback has not run.
    unsafe {
        if uv_is_closing(handle) == 0 {
            uv_close(handle, Some(on_close));
        }
    }
}
// ANCHOR_END: teardown

// ANCHOR: on_close
unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: `type_` tells which `Box` it came from, and libuv is done with it.
    // Type names are static C strings.
    unsafe {
        let name = CStr::from_ptr(uv_handle_type_name((*handle).type_));
        match (*handle).type_ {
            UV_TIMER => drop(Box::from_raw(handle.cast::<uv_timer_t>())),
            _ => unreachable!("this program makes no {name:?} handle"),
        }
        let _ = writeln!(io::stdout(), "freed: {}", name.to_string_lossy());
    }
}
// ANCHOR_END: on_close

extern "C" fn on_tick(_: *mut uv_timer_t) {}

fn main() {
    // SAFETY: every struct stays at its heap address until `tear_down` frees it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let [active, _never_started, closing] = [(); 3].map(|()| {
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, timer), 0);
            timer
        });
        assert_eq!(uv_timer_start(active, Some(on_tick), 10, 10), 0);
        uv_close(closing.cast(), Some(on_close));

        tear_down(event_loop);
    }
}
