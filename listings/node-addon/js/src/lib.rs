//! Just enough of Node-API, made safe: values, functions, callbacks and the end of a thread.

mod callback;
mod error;
mod teardown;
mod value;

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::rc::Rc;

use libuv_sys2::uv_loop_t;
pub use napi_sys as sys;
use sys::{napi_callback_info, napi_env, napi_status, napi_value};

pub use callback::{Callback, Env};
pub use error::{Error, Result, catching};
pub use teardown::Teardown;
pub use value::Value;

/// Proof that a handle scope is open on this thread. Values last as long as it does.
#[derive(Clone, Copy)]
pub struct Js<'scope> {
    env: napi_env,
    depth: usize,
    scope: PhantomData<&'scope ()>,
}

thread_local! {
    /// How many scopes [`Env::enter`] has open. A new value belongs to the innermost.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

/// Lets `init` fill in the module's exports. An error or a panic makes `require` throw.
///
/// # Safety
/// The first two arguments are those of `napi_register_module_v1`, which is running.
pub unsafe fn load(
    env: napi_env,
    exports: napi_value,
    init: for<'a> fn(Value<'a>) -> Result<()>,
) -> napi_value {
    #[cfg(target_env = "msvc")]
    {
        static LOOKUP: std::sync::Once = std::sync::Once::new();
        // SAFETY: there napi-sys looks up its functions, in a program that stays loaded.
        LOOKUP.call_once(|| std::mem::forget(unsafe { sys::setup() }));
    }
    // SAFETY: Node is calling. It gives the `Rc` to `free` when the environment ends.
    unsafe {
        answer(env, |js| {
            let alive = Box::into_raw(Box::new(Rc::new(env))).cast();
            let free = Some(free::<Rc<napi_env>> as _);
            check(sys::napi_set_instance_data(env, alive, free, null_mut()))?;
            let exports = Value { js, raw: exports };
            init(exports).map(|()| exports)
        })
    }
}

// ANCHOR: answer
/// Answers a call from JavaScript with a value or an exception, and never unwinds.
///
/// # Safety
/// Node is calling the add-on with this `env`, and so has opened a handle scope.
unsafe fn answer(env: napi_env, body: impl FnOnce(Js) -> Result<Value>) -> napi_value {
    let js = Js::new(env);
    match catching(|| body(js)) {
        Ok(value) => value.raw,
        Err(error) => {
            if let Ok(exception) = js.error(error) {
                // SAFETY: the value belongs to this scope.
                unsafe { sys::napi_throw(env, exception.raw) };
            }
            null_mut()
        }
    }
}
// ANCHOR_END: answer

impl Js<'_> {
    fn new(env: napi_env) -> Self {
        let (depth, scope) = (DEPTH.get(), PhantomData);
        Self { env, depth, scope }
    }

    // ANCHOR: event_loop
    /// The loop of this thread. In a Worker, that is not libuv's default loop.
    pub fn event_loop(self) -> Result<*mut uv_loop_t> {
        // SAFETY: the environment is alive.
        unsafe { output(|out| sys::napi_get_uv_event_loop(self.env, out)) }.map(<*mut _>::cast)
    }
    // ANCHOR_END: event_loop

    /// For the functions in [`sys`].
    pub fn as_raw(self) -> napi_env {
        self.env
    }
}

impl Value<'_> {
    /// Gives this object a function. Missing arguments are `undefined`.
    pub fn define<const N: usize, F>(self, name: &CStr, body: F) -> Result<()>
    where
        F: for<'a> Fn(Js<'a>, [Value<'a>; N]) -> Result<Value<'a>> + 'static,
    {
        let (js, body) = (self.js, Box::into_raw(Box::new(body)).cast());
        let (text, length) = (name.as_ptr(), name.count_bytes() as isize);
        // SAFETY: `body` is an `F`. It is freed with the function, or here if that is never used.
        let function = unsafe {
            let (call, finish) = (Some(call::<N, F> as _), Some(free::<F> as _));
            js.make(|out| sys::napi_create_function(js.env, text, length, call, body, out))
                .and_then(|function| {
                    let (raw, none) = (function.raw, null_mut());
                    check(sys::napi_add_finalizer(
                        js.env,
                        raw,
                        body,
                        finish,
                        none,
                        none.cast(),
                    ))?;
                    Ok(function)
                })
                .inspect_err(|_| free::<F>(js.env, body, null_mut()))
        };
        self.set(name, function?)
    }
}

unsafe extern "C" fn call<const N: usize, F>(env: napi_env, info: napi_callback_info) -> napi_value
where
    F: for<'a> Fn(Js<'a>, [Value<'a>; N]) -> Result<Value<'a>>,
{
    let (mut count, mut arguments, mut body) = (N, [null_mut(); N], null_mut());
    // SAFETY: Node is calling a function from `define`, whose data is an `F`.
    unsafe {
        answer(env, |js| {
            let (room, this) = (arguments.as_mut_ptr(), null_mut());
            check(sys::napi_get_cb_info(
                env, info, &mut count, room, this, &mut body,
            ))?;
            (*body.cast::<F>())(js, arguments.map(|raw| Value { js, raw }))
        })
    }
}

/// The finalizer for a `Box<T>`.
unsafe extern "C" fn free<T>(_: napi_env, data: *mut c_void, _: *mut c_void) {
    // SAFETY: it is registered with such a box, and called once.
    let boxed = unsafe { Box::from_raw(data.cast::<T>()) };
    _ = catching(|| {
        drop(boxed);
        Ok(())
    });
}

fn check(status: napi_status) -> Result<()> {
    match status {
        sys::Status::napi_ok => Ok(()),
        _ => Err(Error::Other(format!(
            "Node-API failed with status {status}"
        ))),
    }
}

/// Makes a call that gives its result through a pointer.
///
/// # Safety
/// `call` writes a `T` whenever it succeeds.
unsafe fn output<T>(call: impl FnOnce(*mut T) -> napi_status) -> Result<T> {
    let mut result = MaybeUninit::uninit();
    check(call(result.as_mut_ptr()))?;
    // SAFETY: the caller vouches for this.
    Ok(unsafe { result.assume_init() })
}
