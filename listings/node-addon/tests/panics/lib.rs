//! The add-on's own `Host`, with code that panics on the loop and on the pool.

#[path = "../../src/host.rs"]
mod host;

use std::rc::Rc;
use std::time::Duration;

use js::sys::{napi_env, napi_value};
use js::{Result, Value};
use safe_uv::Timer;

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node calls this once in each thread that loads the add-on.
    unsafe { js::load(env, exports, init) }
}

fn init(exports: Value) -> Result<()> {
    let host = host::Host::join(exports.js())?;
    let pool = host.clone();
    exports.define(c"inJob", move |js, [callback]| {
        pool.compute(|| panic!("in a job"), callback.to_callback("callback")?)?;
        js.undefined()
    })?;
    exports.define(c"inCallback", move |js, []| {
        let timer = Rc::new(Timer::new(&*host.event_loop()?).unwrap());
        let owner = Rc::clone(&timer);
        let started = timer.start(Duration::ZERO, move |_, _| panic!("in a {owner:?}"));
        started.unwrap();
        js.undefined()
    })
}
