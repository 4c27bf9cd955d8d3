// ANCHOR: main
use crate::host::{HOST, Host, compile, enter, halt, host, invoke, load};
use rquickjs::{Context, Ctx, Object, Persistent, Result, Runtime, prelude::Func};
use std::{env, error::Error, fs, io, io::Write, process::ExitCode, rc::Rc};

type Part = fn(&Object) -> Result<()>;

pub fn main(parts: &[Part]) -> ExitCode {
    if env::args_os().len() < 2 {
        eprintln!("usage: js_runtime FILE [ARGUMENT...]");
        return ExitCode::from(2);
    }
    let status = run(parts).inspect_err(|error| eprintln!("js_runtime: {error}"));
    status.unwrap_or(1).into()
}
// ANCHOR_END: main

// ANCHOR: run
fn run(parts: &[Part]) -> std::result::Result<u8, Box<dyn Error>> {
    let runtime = Runtime::new()?;
    runtime.set_max_stack_size(6 << 20);
    runtime.set_interrupt_handler(Some(Box::new(|| host().status.get().is_some())));
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|ctx, promise, reason, handled| {
        let _ = invoke(&ctx, "track", (promise, reason, handled)).map_err(|_| ctx.catch());
    })));
    let context = Context::full(&runtime)?;
    let host = Rc::new(Host {
        event_loop: safe_uv::Loop::new()?,
        object: context
            .with(|ctx| Object::new(ctx.clone()).map(|it| Persistent::save(&ctx, it)))?,
        context,
        status: None.into(),
    });
    HOST.set(Rc::downgrade(&host));
    for install in [install as Part].iter().chain(parts) {
        enter(|ctx| install(&host.object.clone().restore(ctx)?));
    }
    enter(|ctx| invoke(ctx, "main", ()));
    while host.status.get().is_none() {
        host.event_loop.run()?;
        enter(|ctx| invoke(ctx, "beforeExit", ()));
        if !host.event_loop.is_alive() {
            enter(|ctx| invoke(ctx, "finish", ()));
        }
    }
    Ok(host.status.get().unwrap_or(1))
}
// ANCHOR_END: run

// ANCHOR: install
fn install(object: &Object) -> Result<()> {
    let print = |descriptor: u8, text: String| match descriptor {
        _ if host().status.get().is_some() => Ok(()),
        1 => writeln!(io::stdout(), "{text}"),
        _ => writeln!(io::stderr(), "{text}"),
    };
    let real_path = |path: String| {
        let path = fs::canonicalize(path).ok().filter(|it| !it.is_dir())?;
        path.to_str().map(String::from)
    };
    let read = |path: String| fs::read(path).map(|it| String::from_utf8_lossy(&it).into_owned());
    let microtasks = |ctx: Ctx| match ctx.drain_jobs() {
        Ok(()) => Ok(()),
        Err(job) => Err(ctx.throw(job.into_value(&ctx)?)),
    };
    let argv = env::args_os().map(|word| word.to_string_lossy().into_owned());
    object.set("argv", argv.collect::<Vec<_>>())?;
    object.set("print", Func::from(print))?;
    object.set("realPath", Func::from(real_path))?;
    object.set("readSource", Func::from(read))?;
    object.set("compile", Func::from(compile))?;
    object.set("runMicrotasks", Func::from(microtasks))?;
    object.set("halt", Func::from(halt))?;
    load(object, "node:console", include_str!("console.js"))?;
    load(object, "node:modules", include_str!("modules.js"))?;
    load(object, "node:process", include_str!("process.js"))
}
// ANCHOR_END: install
