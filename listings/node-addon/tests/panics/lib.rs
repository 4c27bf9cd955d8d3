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
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

fn init(exports: Value) -> Result<()> {
    let host = host::Host::join(exports.js())?;
    // A value made in an inner scope must not get the outer scope's lifetime.
    let (outer, mut escaped) = (exports.js(), true);
    outer.env()?.enter(|_| {
        escaped = outer.string("dangling").is_ok();
        Ok(())
    });
    assert!(!escaped && outer.string("fine").is_ok());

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
