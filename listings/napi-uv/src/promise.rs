//! A future, as a JavaScript promise.

use std::panic::AssertUnwindSafe;

use futures_util::future::{FutureExt, LocalBoxFuture};
use napi::bindgen_prelude::ToNapiValue;
use napi::sys::{self, napi_env, napi_value};

use crate::error::catching;
use crate::host::{Host, output};
use crate::{AbortSignal, Error, Result};

/// Return this from a function under `#[napi]`. Its future then becomes
/// a task on Node's loop, and JavaScript gets a promise of the result.
///
/// The future must own what it uses, such as a `String`, or an `Rc` that it shares with `self`.
/// A borrowed JavaScript value would be gone before the first poll, so this does not compile:
///
/// ```compile_fail,E0521
/// fn name_of(user: napi::bindgen_prelude::Object) -> napi_uv::Promise<Option<String>> {
///     napi_uv::Promise::new(async move { Ok(user.get("name")?) })
/// }
/// ```
///
/// Read it first, or have napi-rs convert it to a struct marked `#[napi(object)]`:
///
/// ```
/// fn name_of(user: napi::bindgen_prelude::Object) -> napi_uv::Promise<Option<String>> {
///     let name = user.get("name");
///     napi_uv::Promise::new(async move { Ok(name?) })
/// }
/// ```
#[must_use = "the future starts only when JavaScript is given the promise"]
pub struct Promise<T> {
    future: LocalBoxFuture<'static, Result<T>>,
    signal: Option<AbortSignal>,
    is_referenced: bool,
}

impl<T> Promise<T> {
    /// An error rejects the promise. So does a panic, with the code `ERR_RUST_PANIC`.
    pub fn new(future: impl Future<Output = Result<T>> + 'static) -> Self {
        Self {
            future: Box::pin(future),
            signal: None,
            is_referenced: true,
        }
    }

    /// If `signal` is aborted, drops the future and rejects with the signal's `reason`.
    pub fn abort_on(mut self, signal: impl Into<Option<AbortSignal>>) -> Self {
        self.signal = signal.into();
        self
    }

    /// Lets Node end while the promise is pending. For a task with
    /// no promise, there is [`await_uv::JoinHandle::set_referenced`].
    pub fn unref(mut self) -> Self {
        self.is_referenced = false;
        self
    }
}

impl<T: ToNapiValue + 'static> ToNapiValue for Promise<T> {
    unsafe fn to_napi_value(env: napi_env, this: Self) -> napi::Result<napi_value> {
        let (host, future) = (Host::of(env)?, this.future);
        let mut listener = this
            .signal
            .map(AbortSignal::listen)
            .transpose()?
            .map(Box::new);
        let mut deferred = std::ptr::null_mut();
        // SAFETY: the caller has a scope open.
        let promise = unsafe { output(|out| sys::napi_create_promise(env, &mut deferred, out))? };

        let task = await_uv::spawn(async move {
            let work = async {
                match &mut listener {
                    Some(listener) => listener.unless_aborted(future).await,
                    None => Some(future.await),
                }
            };
            let outcome = AssertUnwindSafe(work).catch_unwind().await;
            let outcome = outcome.unwrap_or_else(|payload| Some(Err(Error::from_panic(payload))));
            // SAFETY: `enter` has scopes open, and this is the one use of `deferred`.
            // In a Worker that is being terminated these calls fail, and nobody is left to tell.
            host.enter(move || unsafe {
                let reason = listener.map(|listener| listener.remove());
                let convert = |result| catching(|| Ok(T::to_napi_value(env, result?)?));
                let reason = match outcome.map(convert) {
                    Some(Ok(value)) => {
                        sys::napi_resolve_deferred(env, deferred, value);
                        return;
                    }
                    Some(Err(error)) => error.into_exception(env),
                    None => reason.expect("only a listener aborts"),
                };
                _ = reason.map(|reason| sys::napi_reject_deferred(env, deferred, reason));
            });
        });
        if !this.is_referenced {
            task.set_referenced(false);
        }
        Ok(promise)
    }
}
