//! WRONG ON PURPOSE: stage 2's timer, calling JavaScript as if from JavaScript.
//!
//! It uses `napi_call_function`, and leaves an exception where it is.
//! With `NO_SCOPE` in the environment, it opens no handle scope either.

use std::ptr::null_mut;
use std::{env, mem};

use js::sys::{self, napi_env, napi_ref, napi_value};
use js::{Result, Value};
use libuv_sys2::{uv_close, uv_handle_t, uv_timer_init, uv_timer_start, uv_timer_t};

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

fn init(exports: Value) -> Result<()> {
    exports.define(c"after", |js, [delay, callback]| {
        let (delay, event_loop) = (delay.to_u32("delay")?, js.event_loop()?);
        // SAFETY: this is the loop's thread, and `on_close` frees both boxes.
        unsafe {
            let mut function = null_mut();
            sys::napi_create_reference(js.as_raw(), callback.as_raw(), 1, &mut function);
            let timer = Box::into_raw(Box::new(mem::zeroed::<uv_timer_t>()));
            uv_timer_init(event_loop, timer);
            (*timer).data = Box::into_raw(Box::new((js.as_raw(), function))).cast();
            uv_timer_start(timer, Some(on_timer), delay.into(), 0);
        }
        js.undefined()
    })
}

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` lasts until `on_close`. Without a scope, none of this is safe.
    unsafe {
        let (env, reference) = *(*timer).data.cast::<(napi_env, napi_ref)>();
        let (mut scope, mut function, mut word) = (null_mut(), null_mut(), null_mut());
        if env::var_os("NO_SCOPE").is_none() {
            sys::napi_open_handle_scope(env, &mut scope);
        }
        sys::napi_get_reference_value(env, reference, &mut function);
        sys::napi_create_string_utf8(env, c"ring".as_ptr(), 4, &mut word);
        sys::napi_call_function(env, function, function, 1, &word, null_mut());
        sys::napi_delete_reference(env, reference);
        sys::napi_close_handle_scope(env, scope);
        uv_close(timer.cast(), Some(on_close));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<(napi_env, napi_ref)>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}
