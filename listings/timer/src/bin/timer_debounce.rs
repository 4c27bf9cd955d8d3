//! A debounce: act once, after a burst of events has gone quiet or has lasted too long.

use std::cell::{Cell, RefCell};
use std::mem::zeroed;
use std::process::ExitCode;
use std::rc::Rc;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_now, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_init, uv_timer_start, uv_timer_stop,
    uv_timer_t, uv_update_time,
};
use support::{check, complain, say};

// ANCHOR: types
/// Dropping it cancels an action that is still waiting.
pub struct Debounce {
    timer: *mut uv_timer_t,
}

struct State {
    quiet_ms: u64,
    longest_ms: u64,
    /// When the action must run at the latest, or `None` if it is not waiting.
    latest: Cell<Option<u64>>,
    action: Box<dyn Fn()>,
}

unsafe extern "C" fn on_quiet(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `State` until `on_close` frees it.
    let state = unsafe { &*(*timer).data.cast::<State>() };
    if state.latest.take().is_some() {
        (state.action)();
    }
}
// ANCHOR_END: types

impl Debounce {
    // ANCHOR: new
    /// Run the loop after dropping the debounce, so that it can finish closing.
    ///
    /// # Safety
    /// `event_loop` is initialised, belongs to this thread, and outlives the
    /// debounce. Nothing else, such as a `uv_walk` callback, closes its timer.
    /// `action` does not run the loop.
    pub unsafe fn new(
        event_loop: *mut uv_loop_t,
        quiet_ms: u64,
        longest_ms: u64,
        action: impl Fn() + 'static,
    ) -> Self {
        let state = Box::new(State {
            quiet_ms,
            longest_ms,
            latest: Cell::new(None),
            action: Box::new(action),
        });
        // SAFETY: both allocations stay where they are until `on_close` frees them.
        unsafe {
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, timer), 0);
            (*timer).data = Box::into_raw(state).cast();
            Self { timer }
        }
    }
    // ANCHOR_END: new

    // ANCHOR: trigger
    /// Starts the quiet period afresh, but never past the longest wait.
    pub fn trigger(&self) {
        // SAFETY: the timer and its `State` are live and open until `self` is dropped.
        unsafe {
            let state = &*(*self.timer).data.cast::<State>();
            uv_update_time((*self.timer).loop_);
            let now = uv_now((*self.timer).loop_);
            let latest = match state.latest.get() {
                Some(latest) if latest <= now => return, // The timer is due.
                latest => latest.unwrap_or(now.saturating_add(state.longest_ms)),
            };
            state.latest.set(Some(latest));
            let wait = state.quiet_ms.min(latest - now);
            assert_eq!(uv_timer_start(self.timer, Some(on_quiet), wait, 0), 0);
        }
    }

    /// Runs the action now, if it is waiting.
    pub fn flush(&self) {
        // SAFETY: the timer and its `State` are live and open until `self` is dropped.
        unsafe {
            assert_eq!(uv_timer_stop(self.timer), 0);
            on_quiet(self.timer);
        }
    }
    // ANCHOR_END: trigger
}

// ANCHOR: drop
impl Drop for Debounce {
    fn drop(&mut self) {
        // SAFETY: nothing else closes this timer, and `drop` runs once.
        unsafe { uv_close(self.timer.cast(), Some(on_close)) };
    }
}
// ANCHOR_END: drop

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<State>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}

/// Each key, and the pause after it in milliseconds.
const KEYS: [(char, u64); 5] = [('l', 20), ('i', 20), ('b', 150), ('u', 20), ('v', 0)];

struct Typist {
    text: Rc<RefCell<String>>,
    save: Debounce,
}

unsafe extern "C" fn on_key(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `Typist` until `on_typist_close` frees it.
    let typist = unsafe { &*(*timer).data.cast::<Typist>() };
    let typed = typist.text.borrow().len();
    let (key, pause) = KEYS[typed];
    typist.text.borrow_mut().push(key);
    typist.save.trigger();

    if typed + 1 < KEYS.len() {
        // SAFETY: the timer is live, since this is its callback.
        assert_eq!(unsafe { uv_timer_start(timer, Some(on_key), pause, 0) }, 0);
    } else {
        typist.save.flush();
        // SAFETY: a closing timer never fires again, so this runs once.
        unsafe { uv_close(timer.cast(), Some(on_typist_close)) };
    }
}

unsafe extern "C" fn on_typist_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Typist>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}

fn main() -> ExitCode {
    let text = Rc::new(RefCell::new(String::new()));
    let failure = Rc::new(Cell::new(None));
    let (draft, kept) = (Rc::clone(&text), Rc::clone(&failure));
    let action = move || {
        if let Err(error) = say(format_args!("saving {:?}", draft.borrow())) {
            kept.set(Some(error));
        }
    };

    // SAFETY: the loop stays at its heap address until it is closed, and each
    // handle until its close callback frees it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            failure.set(Some(error));
        } else {
            let save = Debounce::new(event_loop, 100, 5000, action);
            let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
            assert_eq!(uv_timer_init(event_loop, timer), 0);
            (*timer).data = Box::into_raw(Box::new(Typist { text, save })).cast();
            assert_eq!(uv_timer_start(timer, Some(on_key), 0, 0), 0);
            uv_run(event_loop, UV_RUN_DEFAULT);
            assert_eq!(uv_loop_close(event_loop), 0);
        }
        drop(Box::from_raw(event_loop));
    }
    if let Some(error) = failure.take() {
        complain(format_args!("timer_debounce: {error}"));
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
