//! WRONG ON PURPOSE: promises never run, and the engine is dropped before the loop.
#![forbid(unsafe_code)]

// ANCHOR: main
use rquickjs::{CatchResultExt, Context, Function, Persistent, Runtime, prelude::Func};
use safe_uv::{Loop, Timer};
use std::{env, error::Error, rc::Rc, time::Duration};

fn main() -> Result<(), Box<dyn Error>> {
    let file = env::args_os().nth(1).ok_or("name a script")?;
    let event_loop = Rc::new(Loop::new()?);
    let context = Rc::new(Context::full(&Runtime::new()?)?);
    let (weak_loop, weak_context) = (Rc::downgrade(&event_loop), Rc::downgrade(&context));

    let set_timeout = move |callback: Persistent<Function<'static>>, delay: u64| {
        let timer = Rc::new(Timer::new(&weak_loop.upgrade().expect("a loop"))?);
        let context = weak_context.clone();
        Rc::clone(&timer).start(Duration::from_millis(delay), move |_, _| {
            timer.close();
            let context = context.upgrade().expect("an engine");
            let result = context.with(|ctx| callback.clone().restore(&ctx)?.call(()));
            result.unwrap_or_else(|error| eprintln!("{error}"))
        })
    };
    let log = |text: String| println!("{text}");
    context.with(|ctx| -> Result<(), Box<dyn Error>> {
        ctx.globals().set("setTimeout", Func::from(set_timeout))?;
        ctx.globals().set("log", Func::from(log))?;
        ctx.eval::<(), _>("globalThis.console = { log }")?;
        let result = ctx.eval_file(file).catch(&ctx);
        Ok(result.map_err(|error| error.to_string())?)
    })?;
    Ok(event_loop.run()?)
}
// ANCHOR_END: main
