//! The add-on that failures.test.js drives.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use napi::bindgen_prelude::{Buffer, Function, Object};
use napi_derive::napi;
use napi_uv::{AbortSignal, Callback, Promise, Result};

#[napi(module_exports)]
pub fn load(env: napi::Env) -> napi::Result<()> {
    napi_uv::join(&env)
}

/// How many `Counted`s there are, on all threads.
static ALIVE: AtomicU32 = AtomicU32::new(0);

struct Counted(String);

impl Drop for Counted {
    fn drop(&mut self) {
        ALIVE.fetch_sub(1, SeqCst);
    }
}

#[napi]
pub fn alive() -> u32 {
    ALIVE.load(SeqCst)
}

#[napi]
pub struct Probe(Rc<Counted>);

#[napi]
impl Probe {
    #[napi(constructor)]
    pub fn new(name: String) -> Self {
        ALIVE.fetch_add(1, SeqCst);
        Self(Rc::new(Counted(name)))
    }

    /// Does `work`, and then uses both `self` and `tail`.
    #[napi]
    pub fn run(&self, work: String, tail: Buffer, signal: Option<AbortSignal>) -> Promise<String> {
        let (this, is_unref) = (Rc::clone(&self.0), work == "unref");
        let promise = Promise::new(async move {
            let moment = Duration::from_millis(20);
            match &*work {
                "sleep" => await_uv::sleep(moment).await,
                "job" => await_uv::spawn_blocking(move || std::thread::sleep(moment)).await,
                "child" => _ = await_uv::Command::new("true").spawn()?.wait().await?,
                "fail" => _ = await_uv::fs::read("/missing").await?,
                "panic" => panic!("on purpose"),
                "spin" => loop {
                    await_uv::yield_now().await;
                },
                _ => std::future::pending().await,
            }
            Ok(this.0.clone() + &String::from_utf8_lossy(&tail))
        });
        (if is_unref { promise.unref() } else { promise }).abort_on(signal)
    }
}

#[napi]
pub fn repeat(times: u32, callback: Function<u32, ()>) -> Result<Promise<()>> {
    let callback = Callback::new(callback)?;
    Ok(Promise::new(async move {
        for count in 0..times {
            await_uv::sleep(Duration::ZERO).await;
            callback.call(count);
        }
        Ok(())
    }))
}

/// Calls `callback` from the destructor of a thread-local.
#[napi]
pub fn keep(callback: Function<(), ()>) -> Result<()> {
    struct Farewell(Callback<()>);
    impl Drop for Farewell {
        fn drop(&mut self) {
            self.0.call(());
        }
    }
    thread_local!(static KEPT: Cell<Option<Farewell>> = const { Cell::new(None) });
    KEPT.set(Some(Farewell(Callback::new(callback)?)));
    Ok(())
}

#[napi]
pub fn set_then_tell(mut object: Object, callback: Function<(), ()>) -> Result<()> {
    let callback = Callback::new(callback)?;
    let result = object.set("key", 1);
    callback.call(());
    Ok(result?)
}

/// Converting this runs any setter for `key` that objects inherit.
#[napi]
pub fn map() -> Promise<std::collections::HashMap<&'static str, u32>> {
    Promise::new(async { Ok([("key", 1)].into()) })
}
