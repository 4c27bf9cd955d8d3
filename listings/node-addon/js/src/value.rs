//! Making and reading JavaScript values.

use std::ffi::CStr;
use std::ptr::null_mut;
use std::slice;

use crate::sys::{self, ValueType, napi_status, napi_value, napi_valuetype};
use crate::{DEPTH, Error, Js, Result, check, output};

/// A JavaScript value. It cannot outlive its handle scope.
#[derive(Clone, Copy)]
pub struct Value<'scope> {
    pub(crate) js: Js<'scope>,
    pub(crate) raw: napi_value,
}

impl<'a> Js<'a> {
    /// # Safety
    /// `call` writes a value of this scope whenever it succeeds.
    pub(crate) unsafe fn make(
        self,
        call: impl FnOnce(*mut napi_value) -> napi_status,
    ) -> Result<Value<'a>> {
        if self.depth != DEPTH.get() {
            return Err(Error::Other("use the `Js` of the innermost scope".into()));
        }
        // SAFETY: the caller vouches for this.
        unsafe { output(call) }.map(|raw| Value { js: self, raw })
    }

    pub fn undefined(self) -> Result<Value<'a>> {
        // SAFETY: a scope is open.
        unsafe { self.make(|out| sys::napi_get_undefined(self.env, out)) }
    }

    pub fn object(self) -> Result<Value<'a>> {
        // SAFETY: a scope is open.
        unsafe { self.make(|out| sys::napi_create_object(self.env, out)) }
    }

    pub fn number(self, number: u32) -> Result<Value<'a>> {
        // SAFETY: a scope is open.
        unsafe { self.make(|out| sys::napi_create_uint32(self.env, number, out)) }
    }

    pub fn string(self, text: &str) -> Result<Value<'a>> {
        let (start, length) = (text.as_ptr().cast(), text.len() as isize);
        // SAFETY: a scope is open, and Node copies the text.
        unsafe { self.make(|out| sys::napi_create_string_utf8(self.env, start, length, out)) }
    }

    pub fn buffer(self, bytes: &[u8]) -> Result<Value<'a>> {
        let (env, start, length) = (self.env, bytes.as_ptr().cast(), bytes.len());
        // SAFETY: a scope is open, and Node copies the bytes.
        unsafe {
            self.make(|out| sys::napi_create_buffer_copy(env, length, start, null_mut(), out))
        }
    }
}

/// Each conversion takes the argument's name, for its `TypeError`.
impl Value<'_> {
    pub fn to_bool(self, name: &str) -> Result<bool> {
        // SAFETY: the value's scope is open.
        unsafe { output(|out| sys::napi_get_value_bool(self.js.env, self.raw, out)) }
            .map_err(|_| must_be(name, "a boolean"))
    }

    pub fn to_u32(self, name: &str) -> Result<u32> {
        // SAFETY: the value's scope is open.
        match unsafe { output(|out| sys::napi_get_value_double(self.js.env, self.raw, out)) } {
            Ok(number) if number == f64::from(number as u32) => Ok(number as u32),
            _ => Err(must_be(name, "a whole number from 0 to 4294967295")),
        }
    }

    pub fn to_text(self, name: &str) -> Result<String> {
        // SAFETY: the value's scope is open. Node writes at most `size` bytes, the last a NUL.
        let copy = |room, size| unsafe {
            output(|out| sys::napi_get_value_string_utf8(self.js.env, self.raw, room, size, out))
        };
        let length = copy(null_mut(), 0).map_err(|_| must_be(name, "a string"))?;
        let mut bytes = vec![0_u8; length + 1];
        let length = copy(bytes.as_mut_ptr().cast(), bytes.len())?;
        Ok(String::from_utf8_lossy(&bytes[..length]).into_owned())
    }

    /// A copy, since JavaScript may change or free the original.
    pub fn to_bytes(self, name: &str) -> Result<Vec<u8>> {
        let (mut kind, mut length, mut start) = (-1, 0, null_mut());
        let (mut backing, mut is_ours_alone) = (null_mut(), false);
        // SAFETY: the value's scope is open, and no JavaScript runs here before the copy.
        unsafe {
            sys::napi_get_typedarray_info(
                self.js.env,
                self.raw,
                &mut kind,
                &mut length,
                &mut start,
                &mut backing,
                null_mut(),
            );
            sys::napi_is_arraybuffer(self.js.env, backing, &mut is_ours_alone);
            match (kind, length) {
                // Another Worker could write to a `SharedArrayBuffer` during the copy.
                (sys::TypedarrayType::uint8_array, _) if !is_ours_alone => {
                    Err(must_be(name, "in memory that is not shared"))
                }
                (sys::TypedarrayType::uint8_array, 0) => Ok(Vec::new()),
                (sys::TypedarrayType::uint8_array, _) => {
                    Ok(slice::from_raw_parts(start.cast(), length).to_vec())
                }
                _ => Err(must_be(name, "a Buffer or a Uint8Array")),
            }
        }
    }

    pub(crate) fn ensure_function(self, name: &str) -> Result<()> {
        // SAFETY: the value's scope is open.
        let kind: napi_valuetype =
            unsafe { output(|out| sys::napi_typeof(self.js.env, self.raw, out)) }?;
        match kind {
            ValueType::napi_function => Ok(()),
            _ => Err(must_be(name, "a function")),
        }
    }

    pub fn set(self, name: &CStr, value: Value) -> Result<()> {
        let env = self.js.env;
        // SAFETY: the scopes of both values are open.
        check(unsafe { sys::napi_set_named_property(env, self.raw, name.as_ptr(), value.raw) })
    }

    /// For the functions in [`sys`].
    pub fn as_raw(self) -> napi_value {
        self.raw
    }
}

fn must_be(name: &str, what: &str) -> Error {
    Error::Type(format!("{name} must be {what}"))
}

impl<'a> Value<'a> {
    /// The scope that this value belongs to.
    pub fn js(self) -> Js<'a> {
        self.js
    }
}
