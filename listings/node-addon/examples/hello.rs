//! Stage 1: Node loads a library, and calls a function in it.

use js::sys::{napi_env, napi_value};
use js::{Result, Value};

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

fn init(exports: Value) -> Result<()> {
    exports.define(c"divide", |js, [a, b]| {
        js.number(a.to_u32("a")? / b.to_u32("b")?)
    })
}
