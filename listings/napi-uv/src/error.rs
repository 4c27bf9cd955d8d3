//! Rust's errors and panics, as JavaScript's.

use std::any::{Any, type_name};
use std::io::{self, ErrorKind};
use std::panic::{self, AssertUnwindSafe};

use await_uv::safe_uv::{error_name, error_text};
use napi::bindgen_prelude::ToNapiValue;
use napi::sys::{self, napi_env, napi_value};

use crate::host::output;

/// What a promise's future gives. A function under `#[napi]` may return it too, to throw.
///
/// ```
/// async fn size_of_file(path: String) -> napi_uv::Result<f64> {
///     Ok(await_uv::fs::metadata(path).await?.len() as f64)
/// }
/// ```
pub type Result<T> = std::result::Result<T, Error>;

/// Becomes a JavaScript `Error` with a `code`. `?` makes one from an error of napi-rs, or
/// from an [`io::Error`], which gets the code that Node would give it, such as `ECONNREFUSED`.
///
/// ```
/// let error = napi_uv::Error::new("ERR_NO_ANSWER", "the server did not answer");
/// assert_eq!(error.to_string(), "the server did not answer");
/// ```
#[derive(Clone, Debug)]
pub struct Error {
    code: String,
    message: String,
}

impl Error {
    /// An error with a code of your own.
    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self { code, message }
    }

    /// Puts what failed before the message, and keeps the code.
    pub fn context(self, what: impl std::fmt::Display) -> Self {
        Self::new(self.code, format!("{what}: {}", self.message))
    }

    pub(crate) fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text
            .or(payload.downcast_ref().copied())
            .unwrap_or("no message");
        Self::new("ERR_RUST_PANIC", format!("Rust panicked: {text}"))
    }

    /// Takes the pending exception, which is then the cause of this error, or else converts this.
    ///
    /// # Safety
    /// `env` is alive, with a scope open.
    pub(crate) unsafe fn into_exception(self, env: napi_env) -> napi::Result<napi_value> {
        // SAFETY: the caller's promise.
        unsafe {
            match output(|out| sys::napi_is_exception_pending(env, out))? {
                true => output(|out| sys::napi_get_and_clear_last_exception(env, out)),
                false => Self::to_napi_value(env, self),
            }
        }
    }
}

impl std::fmt::Display for Error {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let by_kind = match error.kind() {
            ErrorKind::TimedOut => "ETIMEDOUT",
            ErrorKind::InvalidInput => "EINVAL",
            ErrorKind::UnexpectedEof => "EOF",
            _ => "UNKNOWN",
        };
        Self::new(
            error_name(&error).unwrap_or(by_kind.into()),
            error_text(&error),
        )
    }
}

impl From<napi::Error> for Error {
    fn from(error: napi::Error) -> Self {
        Self::new(error.status.as_ref(), &error.reason)
    }
}

impl From<Error> for napi::JsError<String> {
    fn from(error: Error) -> Self {
        napi::Error::new(error.code, error.message).into()
    }
}

impl ToNapiValue for Error {
    unsafe fn to_napi_value(env: napi_env, error: Self) -> napi::Result<napi_value> {
        // SAFETY: the caller has a scope open.
        unsafe {
            let code = String::to_napi_value(env, error.code)?;
            let message = String::to_napi_value(env, error.message)?;
            output(|out| sys::napi_create_error(env, code, message, out))
        }
    }
}

/// Runs `body`, and turns a panic into an error.
pub(crate) fn catching<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(Error::from_panic)?
}

/// Checks the argument `name`. Take an `f64` and call this, since for an argument
/// of type `u32`, napi-rs silently turns `NaN` into 0, and -1 into 4,294,967,295.
///
/// ```
/// assert_eq!(napi_uv::integer::<u16>("port", 8080.0).unwrap(), 8080);
/// assert!(napi_uv::integer::<u16>("port", 65536.0).is_err());
/// ```
pub fn integer<T: TryFrom<i128>>(name: &str, value: f64) -> Result<T> {
    let whole = T::try_from(value as i128).ok();
    whole.filter(|_| value.fract() == 0.0).ok_or_else(|| {
        let kind = type_name::<T>();
        let why = format!("{name} must be a whole number that fits a {kind}, not {value}");
        Error::new("ERR_OUT_OF_RANGE", why)
    })
}
