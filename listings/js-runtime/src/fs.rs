// ANCHOR: install
use crate::host::{Callback, call, host, load};
use rquickjs::{ArrayBuffer, Ctx, FromJs, IntoJs, Object, Result, Value, prelude::Func};

pub fn install(object: &Object) -> Result<()> {
    let read = |path: String, done: Callback| {
        let finish = move |_: &_, bytes: std::io::Result<_>| call(&done, bytes.map(Bytes));
        safe_uv::fs::read(&host().event_loop, path, finish)
    };
    let size = |path: String, done: Callback| {
        safe_uv::fs::metadata(&host().event_loop, path, move |_, found| {
            call(&done, found.map(|it| it.len()))
        })
    };
    let decode = |bytes: Bytes| String::from_utf8_lossy(&bytes.0).into_owned();
    object.set("readFile", Func::from(read))?;
    object.set("fileSize", Func::from(size))?;
    object.set("decode", Func::from(decode))?;
    load(object, "node:fs", include_str!("fs.js"))
}
// ANCHOR_END: install

// ANCHOR: bytes
/// Goes to JavaScript as an `ArrayBuffer`, and comes from a string or a `Uint8Array`.
pub struct Bytes(pub Vec<u8>);

impl<'js> IntoJs<'js> for Bytes {
    fn into_js(self, ctx: &Ctx<'js>) -> Result<Value<'js>> {
        ArrayBuffer::new_copy(ctx.clone(), self.0)?.into_js(ctx)
    }
}

impl<'js> FromJs<'js> for Bytes {
    fn from_js(ctx: &Ctx<'js>, value: Value<'js>) -> Result<Self> {
        if let Some(text) = value.as_string() {
            return Ok(Self(text.to_string_lossy()?.into()));
        }
        let wrong = |_| rquickjs::Exception::throw_type(ctx, "data must be a string or Uint8Array");
        let array = rquickjs::TypedArray::<u8>::from_value(value).map_err(wrong)?;
        let to_hex: rquickjs::Function = array.get("toHex")?;
        let hex: String = to_hex.call((rquickjs::function::This(array),))?;
        let digit = |letter: u8| (letter & 15) + 9 * (letter >> 6);
        let byte = |pair: &[u8]| digit(pair[0]) << 4 | digit(pair[1]);
        Ok(Self(hex.as_bytes().chunks_exact(2).map(byte).collect()))
    }
}
// ANCHOR_END: bytes
