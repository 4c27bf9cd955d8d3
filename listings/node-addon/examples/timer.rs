//! `after(delay, callback)`: a timer on Node's loop, with nothing but libuv and Node-API.
//!
//! Given valid arguments, these calls fail only in a Worker that is being terminated.
//! Nobody is left to tell then, so most of their statuses go unread.

use std::ffi::c_void;
use std::mem;
use std::ptr::{null, null_mut};

use libuv_sys2::{uv_close, uv_handle_t, uv_is_closing, uv_update_time};
use libuv_sys2::{uv_timer_init, uv_timer_start, uv_timer_t};
use napi_sys::{self as sys, napi_async_cleanup_hook_handle as Hook};
use napi_sys::{napi_callback_info, napi_env, napi_ref, napi_value};

struct Alarm {
    env: napi_env,
    function: napi_ref,
    hook: Hook,
}

// ANCHOR: load
#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    let (name, mut function) = (c"after".as_ptr(), null_mut());
    // SAFETY: Node is calling, with this thread's environment. A length of -1 means a C string.
    unsafe {
        sys::napi_create_function(env, name, -1, Some(after), null_mut(), &mut function);
        sys::napi_set_named_property(env, exports, name, function);
    }
    exports
}
// ANCHOR_END: load

unsafe extern "C" fn after(env: napi_env, call: napi_callback_info) -> napi_value {
    let (mut count, mut arguments, mut delay, mut kind) = (2, [null_mut(); 2], f64::NAN, 0);
    // SAFETY: JavaScript is calling, and there is room for `count` arguments.
    unsafe {
        let list = arguments.as_mut_ptr();
        sys::napi_get_cb_info(env, call, &mut count, list, null_mut(), null_mut());
        sys::napi_get_value_double(env, arguments[0], &mut delay);
        sys::napi_typeof(env, arguments[1], &mut kind);
        if delay >= 0.0 && kind == sys::ValueType::napi_function {
            start(env, delay as u64, arguments[1]);
        } else {
            let why = c"after takes a delay of 0 or more, and a function";
            sys::napi_throw_type_error(env, null(), why.as_ptr());
        }
    }
    null_mut() // JavaScript sees `undefined`.
}

// ANCHOR: start
/// # Safety
/// JavaScript is calling, and `callback` is a function.
unsafe fn start(env: napi_env, delay: u64, callback: napi_value) {
    let (mut event_loop, mut function, mut hook) = (null_mut(), null_mut(), null_mut());
    // SAFETY: this is the loop's thread, and `on_close` undoes all of this.
    unsafe {
        let timer = Box::into_raw(Box::new(mem::zeroed::<uv_timer_t>()));
        sys::napi_get_uv_event_loop(env, &mut event_loop);
        sys::napi_create_reference(env, callback, 1, &mut function);
        sys::napi_add_async_cleanup_hook(env, Some(on_end), timer.cast(), &mut hook);
        let alarm = Alarm {
            env,
            function,
            hook,
        };
        uv_timer_init(event_loop.cast(), timer);
        (*timer).data = Box::into_raw(Box::new(alarm)).cast();
        uv_update_time(event_loop.cast());
        uv_timer_start(timer, Some(on_timer), delay, 0);
    }
}
// ANCHOR_END: start

// ANCHOR: on_timer
unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    let (mut scope, mut function, mut this) = (null_mut(), null_mut(), null_mut());
    // SAFETY: `data` points to an `Alarm` until `on_close`, and no value outlives the scope.
    unsafe {
        let alarm = &*(*timer).data.cast::<Alarm>();
        let (env, mut out) = (alarm.env, null_mut());
        sys::napi_open_handle_scope(env, &mut scope);
        sys::napi_get_reference_value(env, alarm.function, &mut function);
        sys::napi_get_global(env, &mut this);
        let status = sys::napi_make_callback(env, null_mut(), this, function, 0, null(), &mut out);
        if status == sys::Status::napi_pending_exception {
            sys::napi_get_and_clear_last_exception(env, &mut out);
            sys::napi_fatal_exception(env, out);
        }
        sys::napi_close_handle_scope(env, scope);
        uv_close(timer.cast(), Some(on_close));
    }
}
// ANCHOR_END: on_timer

// ANCHOR: ending
unsafe extern "C" fn on_end(_: Hook, timer: *mut c_void) {
    // SAFETY: the hook is removed when the timer is freed, so the timer is still there.
    unsafe {
        if uv_is_closing(timer.cast()) == 0 {
            uv_close(timer.cast(), Some(on_close));
        }
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and the hook has kept the environment alive.
    unsafe {
        let alarm = Box::from_raw((*handle).data.cast::<Alarm>());
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
        sys::napi_delete_reference(alarm.env, alarm.function);
        sys::napi_remove_async_cleanup_hook(alarm.hook);
    }
}
// ANCHOR_END: ending
