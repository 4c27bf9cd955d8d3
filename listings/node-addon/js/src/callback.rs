//! The way from a libuv callback into JavaScript.

use std::ptr::null_mut;
use std::rc::{Rc, Weak};

use crate::sys::{self, napi_async_context, napi_env, napi_ref};
use crate::{DEPTH, Js, Result, Value, catching, check, output};

/// A thread's JavaScript, to keep between calls. Once that has ended, this does nothing.
#[derive(Clone)]
pub struct Env(Weak<napi_env>);

impl Js<'_> {
    pub fn env(self) -> Result<Env> {
        // SAFETY: `load` stored this `Rc`, which lasts as long as the environment.
        unsafe {
            let alive = output(|out| sys::napi_get_instance_data(self.env, out))?;
            Ok(Env(Rc::downgrade(&*alive.cast())))
        }
    }
}

impl Env {
    // ANCHOR: enter
    /// Runs `body` in a new handle scope. If it fails, that is an uncaught exception.
    pub fn enter(&self, body: impl FnOnce(Js) -> Result<()>) {
        let Some(&env) = self.0.upgrade().as_deref() else {
            return;
        };
        let outer = DEPTH.replace(DEPTH.get() + 1);
        let (js, mut scope) = (Js::new(env), null_mut());
        // SAFETY: the environment is alive, and no value outlives `body` or the scope.
        unsafe {
            sys::napi_open_handle_scope(env, &mut scope);
            if let Err(Ok(exception)) = catching(|| body(js)).map_err(|error| js.error(error)) {
                sys::napi_fatal_exception(env, exception.raw);
            }
            sys::napi_close_handle_scope(env, scope);
        }
        DEPTH.set(outer);
    }
    // ANCHOR_END: enter
}

/// A JavaScript function, kept from the garbage collector until this is dropped.
pub struct Callback {
    env: Env,
    /// An object that holds the function, and stands for the operation in `async_hooks`.
    resource: napi_ref,
    /// Carries `AsyncLocalStorage` from the call that made this to each callback.
    context: napi_async_context,
}

impl Value<'_> {
    pub fn to_callback(self, name: &str) -> Result<Callback> {
        self.ensure_function(name)?;
        let js = self.js;
        let (env, object, kind) = (js.env()?, js.object()?, js.string("RustCallback")?);
        object.set(c"callback", self)?;
        // SAFETY: a scope is open. `drop` undoes both calls.
        unsafe {
            let context = output(|out| sys::napi_async_init(js.env, object.raw, kind.raw, out))?;
            let resource = output(|out| sys::napi_create_reference(js.env, object.raw, 1, out))?;
            Ok(Callback {
                env,
                resource,
                context,
            })
        }
    }
}

impl Callback {
    // ANCHOR: call
    /// Calls the function, and then whatever it has queued with `nextTick` or a promise.
    pub fn call<const N: usize>(&self, arguments: impl FnOnce(Js) -> Result<[Value; N]>) {
        self.env.enter(|js| {
            let (env, arguments) = (js.env, arguments(js)?.map(|value| value.raw));
            // SAFETY: a scope is open, and the reference and the context last until `drop`.
            unsafe {
                let this = output(|out| sys::napi_get_reference_value(env, self.resource, out))?;
                let (key, list) = (c"callback".as_ptr(), arguments.as_ptr());
                let function = output(|out| sys::napi_get_named_property(env, this, key, out))?;
                output(|out| {
                    sys::napi_make_callback(env, self.context, this, function, N, list, out)
                })?;
            }
            Ok(())
        });
    }
    // ANCHOR_END: call

    /// Calls the function as Node calls its own: with an error, or with none and a value.
    pub fn report(&self, result: impl FnOnce(Js) -> Result<Value>) {
        self.call(|js| match result(js) {
            Ok(value) => Ok([js.undefined()?, value]),
            Err(error) => Ok([js.error(error)?, js.undefined()?]),
        });
    }
}

impl Drop for Callback {
    fn drop(&mut self) {
        // SAFETY: `to_callback` made both, in this environment.
        self.env.enter(|js| unsafe {
            check(sys::napi_async_destroy(js.env, self.context))?;
            check(sys::napi_delete_reference(js.env, self.resource))
        });
    }
}
