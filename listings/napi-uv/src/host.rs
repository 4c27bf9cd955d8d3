//! Joins the loop of one Node thread, and leaves it when that thread ends.

use std::cell::{Cell, RefCell};
use std::ffi::c_void;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::panic::{self, AssertUnwindSafe};
use std::ptr::null_mut;
use std::rc::{Rc, Weak};

use await_uv::{Guest, safe_uv::Loop};
use napi::bindgen_prelude::{FromNapiValue, JsObjectValue, Object, ToNapiValue};
use napi::sys::{self, napi_async_cleanup_hook_handle as Hook, napi_env, napi_value};
use napi::{Env, Result, check_status};

thread_local! {
    /// `leave` empties this. It has no destructor, which `process.exit` would run.
    static HOST: RefCell<ManuallyDrop<Option<Rc<Host>>>> =
        const { RefCell::new(ManuallyDrop::new(None)) };
}

pub(crate) struct Host {
    guest: Cell<Option<Guest>>,
    /// Each load of the add-on has an environment, which lasts until its hook is removed.
    loads: Rc<RefCell<Vec<(napi_env, Hook)>>>,
    /// Whether our scopes are open, with no JavaScript between them and the running code.
    is_on_top: Rc<Cell<bool>>,
    /// Open while tasks are being polled.
    batch: Rc<Cell<Option<CallbackScope>>>,
}

/// Makes [`await_uv`] work on this thread. Call it as the add-on loads, as the
/// [crate's example](crate) does. However often that is, a thread has one runtime.
///
/// # Errors
/// In Bun and Deno, which promise no libuv loop to join.
pub fn join(env: &Env) -> Result<()> {
    Host::of(env.raw()).map(drop)
}

impl Host {
    pub fn of(env: napi_env) -> Result<Rc<Self>> {
        let host = match HOST.with_borrow(|host| Option::clone(host)) {
            Some(host) => host,
            None => Self::start(Env::from_raw(env))?,
        };
        if !host.loads.borrow().iter().any(|load| load.0 == env) {
            // SAFETY: `leave` uses neither of its arguments.
            let hook = unsafe {
                output(|out| sys::napi_add_async_cleanup_hook(env, Some(leave), null_mut(), out))?
            };
            host.loads.borrow_mut().push((env, hook));
        }
        Ok(host)
    }

    fn start(env: Env) -> Result<Rc<Self>> {
        let process: Object = env.get_global()?.get_named_property("process")?;
        let versions: Object = process.get_named_property("versions")?;
        if versions.has_named_property("bun")? || versions.has_named_property("deno")? {
            let why = "this add-on needs Node: Bun and Deno have no libuv loop for it to run on";
            return Err(napi::Error::from_reason(why));
        }
        let host = Rc::new(Self {
            guest: Cell::new(None),
            loads: Rc::default(),
            is_on_top: Rc::default(),
            batch: Rc::default(),
        });
        let (raw, context) = (env.raw(), async_context(env, "RustTasks")?);
        let (loads, is_on_top) = (Rc::clone(&host.loads), Rc::clone(&host.is_on_top));
        // SAFETY: the hooks have kept the environments until now. Removing them lets Node go on.
        let on_gone = move || unsafe {
            sys::napi_async_destroy(raw, context);
            for (_, hook) in loads.take() {
                sys::napi_remove_async_cleanup_hook(hook);
            }
        };
        // SAFETY: the add-on links no libuv but Node's. Node runs this loop on this
        // thread, and the hook that `of` adds keeps it from closing the loop before `on_gone`.
        let event_loop = unsafe { Loop::guest(env.get_uv_event_loop()?.cast(), drop, on_gone)? };
        event_loop.allow_children();

        let batch = Rc::clone(&host.batch);
        // ANCHOR: around
        let around = move |polls: &mut dyn FnMut()| {
            _ = env.run_in_scope(|| {
                // SAFETY: the environment and the context outlast the guest.
                batch.set(Some(unsafe { CallbackScope::open(raw, context)? }));
                is_on_top.set(true);
                polls();
                is_on_top.set(false);
                drop(batch.take());
                Ok(())
            });
        };
        // ANCHOR_END: around
        host.guest.set(Some(Guest::new(event_loop, around)?));
        HOST.set(ManuallyDrop::new(Some(Rc::clone(&host))));
        Ok(host)
    }

    /// Runs the waiting `nextTick`s and promises now, and not at the batch's end. For use in `enter`.
    pub fn run_ticks(&self) {
        if let Some(scope @ CallbackScope(env, context, _)) = self.batch.take() {
            drop(scope);
            // SAFETY: the batch is still under way, and closes this one instead.
            self.batch
                .set(unsafe { CallbackScope::open(env, context) }.ok());
        }
    }

    /// Runs `body`, which may run JavaScript: at once in a task, and otherwise from a new task.
    /// Anywhere else an exception may be pending, or the process may be half way through its exit.
    pub fn enter(self: Rc<Self>, body: impl FnOnce() + 'static) {
        if self.is_on_top.replace(false) {
            body();
            self.is_on_top.set(true);
        } else {
            await_uv::spawn(async move { self.enter(body) });
        }
    }
}

/// Dropping this runs `nextTick`s, and whatever awaited the promises that were settled.
struct CallbackScope(napi_env, sys::napi_async_context, sys::napi_callback_scope);

impl CallbackScope {
    /// # Safety
    /// Both arguments outlast the scope, and a handle scope is open whenever it opens or closes.
    unsafe fn open(env: napi_env, context: sys::napi_async_context) -> Result<Self> {
        // SAFETY: the caller's promise.
        unsafe { output(|out| sys::napi_open_callback_scope(env, null_mut(), context, out)) }
            .map(|scope| Self(env, context, scope))
    }
}

impl Drop for CallbackScope {
    fn drop(&mut self) {
        // SAFETY: `open` made it in this environment.
        unsafe { sys::napi_close_callback_scope(self.0, self.2) };
    }
}

/// Node calls this for each load, and then runs the loop until `on_gone`.
unsafe extern "C" fn leave(_: Hook, _: *mut c_void) {
    if let Some(host) = ManuallyDrop::into_inner(HOST.take()) {
        let env = Env::from_raw(host.loads.borrow()[0].0);
        // The tasks' destructors may free what they kept, though Node runs no more JavaScript.
        host.is_on_top.set(true);
        let end = AssertUnwindSafe(|| drop(host.guest.take()));
        _ = env.run_in_scope(|| Ok(panic::catch_unwind(end)));
    }
}

/// A JavaScript value, kept from the garbage collector until this is dropped.
pub(crate) struct Kept {
    /// While this lives, so does `env`.
    pub host: Weak<Host>,
    pub env: Env,
    reference: sys::napi_ref,
}

impl Kept {
    pub fn new(env: Env, value: impl ToNapiValue) -> Result<Self> {
        let (raw, host) = (env.raw(), Rc::downgrade(&Host::of(env.raw())?));
        // SAFETY: whoever has a value has a scope open.
        let reference = unsafe {
            let value = ToNapiValue::to_napi_value(raw, value)?;
            output(|out| sys::napi_create_reference(raw, value, 1, out))?
        };
        Ok(Self {
            host,
            env,
            reference,
        })
    }

    /// # Safety
    /// The host is alive, and a scope is open for as long as the value is used.
    pub unsafe fn get<T: FromNapiValue>(&self) -> Result<T> {
        let env = self.env.raw();
        // SAFETY: the reference lasts until `drop`.
        unsafe {
            let value = output(|out| sys::napi_get_reference_value(env, self.reference, out))?;
            T::from_napi_value(env, value)
        }
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        let (env, reference) = (self.env.raw(), self.reference);
        if let Some(host) = self.host.upgrade() {
            // SAFETY: `new` made it in this environment, which `enter` finds alive.
            host.enter(move || _ = unsafe { sys::napi_delete_reference(env, reference) });
        }
    }
}

/// Stands for an operation in `async_hooks`, and holds the caller's `AsyncLocalStorage` stores.
pub(crate) fn async_context(env: Env, name: &str) -> Result<sys::napi_async_context> {
    // SAFETY: JavaScript is calling. Given no resource, Node makes one and keeps it.
    unsafe {
        let name: napi_value = ToNapiValue::to_napi_value(env.raw(), name)?;
        output(|out| sys::napi_async_init(env.raw(), null_mut(), name, out))
    }
}

/// Returns what a Node-API function writes to its last argument.
///
/// # Safety
/// If `call` succeeds, it has written there.
pub(crate) unsafe fn output<T>(call: impl FnOnce(*mut T) -> sys::napi_status) -> Result<T> {
    let mut out = MaybeUninit::uninit();
    check_status!(call(out.as_mut_ptr()))?;
    // SAFETY: it succeeded.
    Ok(unsafe { out.assume_init() })
}
