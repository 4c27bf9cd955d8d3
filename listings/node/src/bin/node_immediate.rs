//! Node's `setImmediate`: a queue, a check handle and an idle handle.

use std::cell::RefCell;
use std::mem::zeroed;
use std::thread;
use std::time::Duration;

use libuv_sys2::{
    uv_check_init, uv_check_start, uv_check_t, uv_close, uv_handle_t, uv_idle_init, uv_idle_start,
    uv_idle_stop, uv_idle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_t,
    uv_unref, uv_update_time,
};

// ANCHOR: set
type Callback = Box<dyn FnOnce(&Env)>;

/// Lives behind the loop's `data`. Scripts see it only while its handles are open.
struct Env {
    event_loop: *mut uv_loop_t,
    idle: *mut uv_idle_t,
    immediates: RefCell<Vec<Callback>>,
}

extern "C" fn do_nothing(_: *mut uv_idle_t) {}

impl Env {
    fn set_immediate(&self, callback: impl FnOnce(&Env) + 'static) {
        self.immediates.borrow_mut().push(Box::new(callback));
        // SAFETY: the idle handle is open. Starting it again changes nothing.
        assert_eq!(unsafe { uv_idle_start(self.idle, Some(do_nothing)) }, 0);
    }
    // ANCHOR_END: set

    /// Prints `line` after 1 ms, which is what Node makes of a delay of 0.
    fn print_after_timeout(&self, line: &'static str) {
        // SAFETY: the loop is open. `on_timer` frees `data` and closes the timer.
        unsafe {
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(self.event_loop, timer), 0);
            (*timer).data = Box::into_raw(Box::new(line)).cast();
            uv_update_time(self.event_loop);
            assert_eq!(uv_timer_start(timer, Some(on_timer), 1, 0), 0);
        }
    }
}

// ANCHOR: check
unsafe extern "C" fn on_check(check: *mut uv_check_t) {
    // SAFETY: the loop's `data` points to an `Env` until the loop has closed.
    let env = unsafe { &*(*(*check).loop_).data.cast::<Env>() };
    for callback in env.immediates.take() {
        callback(env);
    }
    if env.immediates.borrow().is_empty() {
        // SAFETY: the idle handle is open for as long as the check handle is.
        assert_eq!(unsafe { uv_idle_stop(env.idle) }, 0);
    }
}
// ANCHOR_END: check

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` came from a `Box<&str>`, and the timer fires only once.
    unsafe {
        println!("{}", Box::from_raw((*timer).data.cast::<&str>()));
        uv_close(timer.cast(), Some(on_close::<uv_timer_t>));
    }
}

/// # Safety
/// `handle` came from a `Box<T>`.
unsafe extern "C" fn on_close<T>(handle: *mut uv_handle_t) {
    // SAFETY: the caller names the right type, and libuv is done with the handle.
    drop(unsafe { Box::from_raw(handle.cast::<T>()) });
}

fn batches(env: &Env) {
    env.set_immediate(|env| {
        println!("immediate A");
        env.set_immediate(|_| println!("immediate C, set by A"));
        env.print_after_timeout("timeout, set by A");
        thread::sleep(Duration::from_millis(5));
    });
    env.set_immediate(|_| println!("immediate B"));
}

fn main() {
    // SAFETY: each handle stays at its heap address until its close callback,
    // and the `Env` until the loop has closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: handles
        let check = Box::into_raw(Box::new(zeroed::<uv_check_t>()));
        assert_eq!(uv_check_init(event_loop, check), 0);
        assert_eq!(uv_check_start(check, Some(on_check)), 0);
        uv_unref(check.cast());

        let idle = Box::into_raw(Box::new(zeroed::<uv_idle_t>()));
        assert_eq!(uv_idle_init(event_loop, idle), 0);
        // ANCHOR_END: handles

        let env = Box::into_raw(Box::new(Env {
            event_loop,
            idle,
            immediates: RefCell::default(),
        }));
        (*event_loop).data = env.cast();

        batches(&*env);
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_close(check.cast(), Some(on_close::<uv_check_t>));
        uv_close(idle.cast(), Some(on_close::<uv_idle_t>));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(env));
        drop(Box::from_raw(event_loop));
    }
}
