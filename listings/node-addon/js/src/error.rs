//! Rust's errors and panics, as JavaScript's.

use std::any::Any;
use std::ffi::CStr;
use std::io;
use std::panic::{self, AssertUnwindSafe};
use std::ptr::null_mut;

use libuv_sys2::{uv_err_name_r, uv_translate_sys_error};

use crate::{Js, Value, output, sys};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug)]
pub enum Error {
    /// Becomes a `TypeError`.
    Type(String),
    /// What failed, and why. It gets a `code` such as `ENOENT`, as Node's errors do.
    Io(String, io::Error),
    Other(String),
}

impl Error {
    pub fn from_panic(payload: Box<dyn Any + Send>) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref().copied());
        Self::Other(format!("Rust panicked: {}", text.unwrap_or("no message")))
    }
}

/// Runs `body`, and turns a panic into an error.
pub fn catching<T>(body: impl FnOnce() -> Result<T>) -> Result<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).map_err(Error::from_panic)?
}

impl<'a> Js<'a> {
    /// Takes the pending exception, which is then the cause of `error`, or else makes one.
    pub fn error(self, error: Error) -> Result<Value<'a>> {
        let env = self.env;
        // SAFETY: a scope is open.
        unsafe {
            if output(|out| sys::napi_is_exception_pending(env, out))? {
                return self.make(|out| sys::napi_get_and_clear_last_exception(env, out));
            }
        }
        let (message, code) = match &error {
            Error::Type(text) | Error::Other(text) => (self.string(text)?, None),
            Error::Io(what, why) => (self.string(&format!("{what}: {why}"))?, why.raw_os_error()),
        };
        let code = match code {
            Some(code) => self.string(&name_of(code))?.raw,
            None => null_mut(),
        };
        let create = match error {
            Error::Type(_) => sys::napi_create_type_error,
            _ => sys::napi_create_error,
        };
        // SAFETY: both strings belong to this scope, and the code may be null.
        unsafe { self.make(|out| create(env, code, message.raw, out)) }
    }
}

fn name_of(os_error: i32) -> String {
    let mut room = [0; 64];
    // SAFETY: libuv writes a C string of at most the given length.
    let name = unsafe {
        let code = uv_translate_sys_error(os_error);
        CStr::from_ptr(uv_err_name_r(code, room.as_mut_ptr(), room.len()))
    };
    name.to_string_lossy().into_owned()
}
