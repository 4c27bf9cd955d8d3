//! JavaScript's way to cancel.

use futures_util::future::{AbortHandle, AbortRegistration, Abortable};
use napi::bindgen_prelude::{FnArgs, FromNapiValue, Function, JsObjectValue, Object, Unknown};
use napi::sys::{napi_env, napi_value};
use napi::{Env, JsValue, Result, Status};

use crate::Error;
use crate::host::Kept;

/// An argument for [`Promise::abort_on`](crate::Promise::abort_on).
///
/// ```test_harness
/// use napi_uv::{AbortSignal, Promise};
///
/// #[napi_derive::napi]
/// pub fn for_ever(signal: Option<AbortSignal>) -> Promise<()> {
///     Promise::new(std::future::pending()).abort_on(signal)
/// }
/// ```
pub struct AbortSignal(Kept);

impl FromNapiValue for AbortSignal {
    unsafe fn from_napi_value(env: napi_env, value: napi_value) -> Result<Self> {
        let signal = Object::from_raw(env, value);
        if !signal.has_named_property("aborted")? {
            let why = "the signal must be an AbortSignal";
            return Err(napi::Error::new(Status::InvalidArg, why));
        }
        Kept::new(Env::from_raw(env), signal).map(Self)
    }
}

impl AbortSignal {
    /// Only while a promise is being made, when a scope is open.
    pub(crate) fn listen(self) -> Result<Listener> {
        let ((handle, registration), env) = (AbortHandle::new_pair(), self.0.env);
        // SAFETY: a scope is open, on the signal's own thread.
        if unsafe { self.0.get::<Object>()? }.get_named_property("aborted")? {
            handle.abort();
        }
        let function: Function<(), ()> = env.create_function_from_closure("abort", move |_| {
            handle.abort();
            Ok(())
        })?;
        let listener = Listener {
            signal: self.0,
            function: Kept::new(env, function)?,
            registration: Some(registration),
        };
        // SAFETY: as above.
        unsafe { listener.pass_to("addEventListener")? };
        Ok(listener)
    }
}

pub(crate) struct Listener {
    signal: Kept,
    function: Kept,
    registration: Option<AbortRegistration>,
}

impl Listener {
    pub async fn unless_aborted<T>(&mut self, future: impl Future<Output = T>) -> Option<T> {
        Abortable::new(future, self.registration.take()?).await.ok()
    }

    /// Returns the signal's `reason`, or else what the signal threw.
    ///
    /// # Safety
    /// The host is alive, with a scope open.
    pub unsafe fn remove(&self) -> Result<napi_value> {
        // SAFETY: the caller's promise.
        unsafe {
            let signal = self.pass_to("removeEventListener");
            match signal.and_then(|signal| signal.get_named_property::<Unknown>("reason")) {
                Ok(reason) => Ok(reason.raw()),
                Err(error) => Error::from(error).into_exception(self.signal.env.raw()),
            }
        }
    }

    /// # Safety
    /// The host is alive, with a scope open.
    unsafe fn pass_to(&self, method: &str) -> Result<Object<'_>> {
        // SAFETY: the caller's promise.
        let (signal, function): (Object, _) = unsafe { (self.signal.get()?, self.function.get()?) };
        let method: Function<FnArgs<(&str, Unknown)>> = signal.get_named_property(method)?;
        method.apply(signal, ("abort", function).into())?;
        Ok(signal)
    }
}
