//! WRONG ON PURPOSE: timer.rs, without the precaution that `OMIT` names in the environment.

// timer.rs takes this crate for `napi_sys`, and so calls the three functions below.
extern crate napi_sys as real;
extern crate self as napi_sys;

#[path = "timer.rs"]
mod timer;

use real::*;
use std::ffi::c_void;

/// Defines `$name` to call the real one, unless `OMIT` is `$word`.
macro_rules! omit {
    ($word:literal, $name:ident($($arg:ident: $type:ty),*), $instead:expr) => {
        unsafe fn $name($($arg: $type),*) -> napi_status {
            let is_omitted = std::env::var("OMIT").is_ok_and(|word| word == $word);
            // SAFETY: there is none, if it is omitted.
            unsafe { if is_omitted { $instead } else { real::$name($($arg),*) } }
        }
    };
}

omit! { "scope", napi_open_handle_scope(env: napi_env, out: *mut napi_handle_scope), 0 }
omit! { "hook", napi_add_async_cleanup_hook(env: napi_env, hook: napi_async_cleanup_hook,
data: *mut c_void, out: *mut napi_async_cleanup_hook_handle), 0 }
omit! { "callback", napi_make_callback(env: napi_env, context: napi_async_context, this: napi_value,
function: napi_value, count: usize, list: *const napi_value, out: *mut napi_value),
napi_call_function(env, this, function, count, list, out) }
