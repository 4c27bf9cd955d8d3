//! The way from a task into JavaScript.

use std::marker::PhantomData;
use std::rc::Rc;

use napi::bindgen_prelude::{Function, JsValuesTupleIntoVec, Unknown};
use napi::sys::{self, napi_async_context};
use napi::{Env, JsValue, ValueType};

use crate::error::catching;
use crate::host::{Kept, async_context, output};
use crate::{Error, Result};

/// A JavaScript function that a task can call any number of times. It does not keep
/// Node running. For several arguments, `Args` is napi-rs's `FnArgs<(A, B)>`.
///
/// ```test_harness
/// use napi::bindgen_prelude::Function;
/// use napi_uv::{Callback, Promise, Result};
///
/// #[napi_derive::napi]
/// pub fn count_down(on_tick: Function<u32, ()>) -> Result<Promise<()>> {
///     let on_tick = Callback::new(on_tick)?;
///     Ok(Promise::new(async move {
///         for left in [3, 2, 1] {
///             on_tick.call(left);
///             await_uv::sleep(std::time::Duration::from_secs(1)).await;
///         }
///         Ok(())
///     }))
/// }
/// ```
pub struct Callback<Args>(Rc<Target>, PhantomData<fn(Args)>);

struct Target {
    function: Kept,
    context: napi_async_context,
}

impl<Args: JsValuesTupleIntoVec + 'static> Callback<Args> {
    /// Keeps `function`, and the `AsyncLocalStorage` stores of the JavaScript that is calling.
    ///
    /// # Errors
    /// If JavaScript passed something that is no function.
    pub fn new<Return>(function: Function<Args, Return>) -> Result<Self> {
        if function.to_unknown().get_type()? != ValueType::Function {
            let why = "the callback must be a function";
            return Err(Error::new("ERR_INVALID_ARG_TYPE", why));
        }
        let env = Env::from_raw(function.value().env);
        let (function, context) = (
            Kept::new(env, function)?,
            async_context(env, "RustCallback")?,
        );
        Ok(Self(Rc::new(Target { function, context }), PhantomData))
    }

    /// Calls the function: at once from a task, and in the loop's next turn from anywhere else.
    /// Its `nextTick`s and promises run straight after it, as with one of Node's own callbacks.
    /// What it throws is an uncaught exception. Once the thread is ending, this does nothing.
    pub fn call(&self, arguments: Args) {
        let Some(host) = self.0.function.host.upgrade() else {
            return;
        };
        let (target, env) = (Rc::clone(&self.0), self.0.function.env);
        // SAFETY: `enter` finds the environment alive, and no value outlives this scope.
        let call = move || unsafe {
            let raw = env.raw();
            let called = catching(|| {
                let (function, list) =
                    (target.function.get::<Unknown>()?, arguments.into_vec(raw)?);
                let (this, function) = (env.get_global()?.raw(), function.raw());
                let (count, list) = (list.len(), list.as_ptr());
                Ok(output(|out| {
                    sys::napi_make_callback(raw, target.context, this, function, count, list, out)
                })?)
            });
            if let Err(error) = called {
                sys::napi_fatal_exception(raw, error.into_exception(raw)?);
            }
            Ok(())
        };
        Rc::clone(&host).enter(move || {
            _ = env.run_in_scope(call);
            host.run_ticks();
        });
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        let (env, context) = (self.function.env.raw(), self.context);
        if let Some(host) = self.function.host.upgrade() {
            // SAFETY: `new` made it in this environment, which `enter` finds alive.
            host.enter(move || _ = unsafe { sys::napi_async_destroy(env, context) });
        }
    }
}
