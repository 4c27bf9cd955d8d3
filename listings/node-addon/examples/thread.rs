//! Stage 3: a thread looks for primes, and wakes Node's loop to report them.
//!
//! For the main thread only: a Worker that ends before the search does aborts the process.

use std::cell::Cell;
use std::mem;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread::{self, JoinHandle};

use js::sys::{napi_env, napi_value};
use js::{Callback, Error, Result, Value};
use libuv_sys2::{uv_async_init, uv_async_send, uv_async_t, uv_close, uv_handle_t};

/// How many primes may wait for the loop, and how many it takes at a time.
const BATCH: usize = 64;

struct Search {
    primes: Receiver<u32>,
    thread: Cell<Option<JoinHandle<()>>>,
    callback: Callback,
}

struct Waker(*mut uv_async_t);

// SAFETY: the pointer is used only for `uv_async_send`, which any thread may call.
unsafe impl Send for Waker {}

impl Waker {
    fn wake(&self) {
        // SAFETY: the handle is closed only after its thread has ended.
        unsafe { uv_async_send(self.0) };
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn napi_register_module_v1(env: napi_env, exports: napi_value) -> napi_value {
    // SAFETY: Node is calling, with this thread's environment and exports.
    unsafe { js::load(env, exports, init) }
}

fn init(exports: Value) -> Result<()> {
    exports.define(c"primes", |js, [limit, callback]| {
        let (limit, event_loop) = (limit.to_u32("limit")?, js.event_loop()?);
        let (sender, primes) = mpsc::sync_channel(BATCH);
        let search = Search {
            primes,
            thread: Cell::new(None),
            callback: callback.to_callback("callback")?,
        };
        // SAFETY: this is the loop's thread, and `on_close` frees both boxes. The init
        // can fail only for a loop's first async handle, which libuv has already made.
        let (handle, search) = unsafe {
            let handle = Box::into_raw(Box::new(mem::zeroed::<uv_async_t>()));
            uv_async_init(event_loop, handle, Some(on_wake));
            (*handle).data = Box::into_raw(Box::new(search)).cast();
            (handle, &*(*handle).data.cast::<Search>())
        };
        // ANCHOR: thread
        let waker = Waker(handle);
        let spawned = thread::Builder::new().spawn(move || {
            for prime in (2..limit).filter(|n| (2..=n.isqrt()).all(|d| n % d != 0)) {
                _ = sender.send(prime);
                waker.wake();
            }
            drop(sender);
            waker.wake();
        });
        // ANCHOR_END: thread
        match spawned {
            Ok(thread) => search.thread.set(Some(thread)),
            Err(why) => {
                // SAFETY: there is no thread, so `on_wake` will never close the handle.
                unsafe { uv_close(handle.cast(), Some(on_close)) };
                return Err(Error::Io("cannot start a thread".into(), why));
            }
        }
        js.undefined()
    })
}

// ANCHOR: on_wake
unsafe extern "C" fn on_wake(handle: *mut uv_async_t) {
    // SAFETY: `data` points to a `Search` until `on_close` frees it.
    let search = unsafe { &*(*handle).data.cast::<Search>() };
    for _ in 0..BATCH {
        match search.primes.try_recv() {
            Ok(prime) => search.callback.call(|js| Ok([js.number(prime)?])),
            Err(TryRecvError::Empty) => return,
            Err(TryRecvError::Disconnected) => {
                _ = search.thread.take().map(JoinHandle::join);
                // SAFETY: the thread has ended, and a closing handle is not called again.
                return unsafe { uv_close(handle.cast(), Some(on_close)) };
            }
        }
    }
    Waker(handle).wake(); // There may be more, but Node's own events come first.
}
// ANCHOR_END: on_wake

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Search>()));
        drop(Box::from_raw(handle.cast::<uv_async_t>()));
    }
}
