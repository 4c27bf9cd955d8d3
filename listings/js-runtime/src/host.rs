// ANCHOR: host
use rquickjs::{CatchResultExt, Context, Ctx, Exception, Function, IntoJs, Object, Persistent};
use rquickjs::{Result, context::EvalOptions, function::IntoArgs};
use safe_uv::{Loop, error_name, error_text};
use std::{cell::Cell, cell::RefCell, io, rc::Rc, rc::Weak};

pub type Callback = Persistent<Function<'static>>;

/// Fields are dropped from the top, and the first two hold values of the engine.
pub struct Host {
    pub event_loop: Loop,
    pub object: Persistent<Object<'static>>,
    pub context: Context,
    pub status: Cell<Option<u8>>,
}

thread_local!(pub static HOST: RefCell<Weak<Host>> = RefCell::default());

pub fn host() -> Rc<Host> {
    HOST.with_borrow(Weak::upgrade).expect("a running script")
}

pub fn halt(status: i32) {
    host().status.update(|old| old.or(Some(status as u8)));
    host().event_loop.stop();
}
// ANCHOR_END: host

// ANCHOR: call
/// Calls a function that our own JavaScript has put on the host object.
pub fn invoke<'js>(ctx: &Ctx<'js>, name: &str, args: impl IntoArgs<'js>) -> Result<()> {
    let function: Function = host().object.clone().restore(ctx)?.get(name)?;
    function.call(args)
}

/// The only way from the loop into JavaScript, which is closed once the script has halted.
pub fn enter(body: impl FnOnce(&Ctx) -> Result<()>) {
    let is_running = || host().status.get().is_none();
    host().context.with(|ctx| {
        let result = is_running().then(|| body(&ctx).catch(&ctx));
        if let Some(Err(error)) = result.filter(|_| is_running()) {
            eprintln!("js_runtime: {error}");
            halt(1);
        }
    });
}

/// Calls back in Node's style, with `(error)` or `(null, value)`.
pub fn call(callback: &Callback, result: io::Result<impl for<'js> IntoJs<'js>>) {
    enter(|ctx| match result {
        Ok(value) => invoke(ctx, "run", (callback.clone(), rquickjs::Null, value)),
        Err(cause) => invoke(ctx, "run", (callback.clone(), error(ctx, &cause)?)),
    });
}
// ANCHOR_END: call

// ANCHOR: load
pub fn error<'js>(ctx: &Ctx<'js>, cause: &io::Error) -> Result<Exception<'js>> {
    let code = error_name(cause).unwrap_or("UNKNOWN".into());
    let error = Exception::from_message(ctx.clone(), &format!("{code}: {}", error_text(cause)))?;
    error.set("code", code).map(|()| error)
}

/// Makes a file's text the body of a function, which keeps its variables private.
pub fn compile(ctx: Ctx, name: String, parameters: String, text: String) -> Result<Function> {
    let mut options = EvalOptions::default();
    (options.filename, options.strict) = (Some(name), parameters == "host");
    ctx.eval_with_options(format!("(function ({parameters}) {{{text}\n}})"), options)
}

pub fn load(object: &Object, name: &str, text: &str) -> Result<()> {
    let ctx = object.ctx().clone();
    compile(ctx, name.into(), "host".into(), text.into())?.call((object.clone(),))
}
// ANCHOR_END: load
