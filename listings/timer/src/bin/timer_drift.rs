//! When a 50 ms repeating timer really fires, if its callback takes time.

use std::cell::Cell;
use std::env;
use std::mem::zeroed;
use std::process::ExitCode;
use std::thread::sleep;
use std::time::{Duration, Instant};

use libuv_sys2::{
    uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_timer_get_due_in, uv_timer_init,
    uv_timer_start, uv_timer_t, uv_update_time,
};

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Every callback takes 17 ms.
    Plain,
    /// The same, and the callback ends with `uv_update_time`.
    Update,
    /// The first callback takes 180 ms, and the others no time.
    Stall,
}

struct Trial {
    mode: Mode,
    started: Instant,
    count: Cell<u32>,
}

// ANCHOR: tick
unsafe extern "C" fn on_tick(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to a `Trial` until `on_close` frees it.
    let trial = unsafe { &*(*timer).data.cast::<Trial>() };
    let at = trial.started.elapsed().as_millis();
    let count = trial.count.get() + 1;
    trial.count.set(count);

    sleep(Duration::from_millis(match trial.mode {
        Mode::Stall if count == 1 => 180,
        Mode::Stall => 0,
        _ => 17,
    }));

    // SAFETY: the timer and its loop are live, and a closing timer never fires again.
    unsafe {
        if trial.mode == Mode::Update {
            uv_update_time((*timer).loop_);
        }
        let due_in = uv_timer_get_due_in(timer);
        println!("tick at {at} ms, next due in {due_in} ms");
        if count == 4 {
            uv_close(timer.cast(), Some(on_close));
        }
    }
}
// ANCHOR_END: tick

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the handle.
    unsafe {
        drop(Box::from_raw((*handle).data.cast::<Trial>()));
        drop(Box::from_raw(handle.cast::<uv_timer_t>()));
    }
}

fn main() -> ExitCode {
    let mode = match env::args().nth(1).as_deref() {
        None => Mode::Plain,
        Some("update") => Mode::Update,
        Some("stall") => Mode::Stall,
        Some(_) => {
            eprintln!("usage: timer_drift [update | stall]");
            return ExitCode::from(2);
        }
    };
    let trial = Box::new(Trial {
        mode,
        started: Instant::now(),
        count: Cell::new(0),
    });
    // SAFETY: the loop stays at its heap address until it is closed, and the
    // timer until its close callback frees it.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(event_loop, timer), 0);
        (*timer).data = Box::into_raw(trial).cast();
        assert_eq!(uv_timer_start(timer, Some(on_tick), 50, 50), 0);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    ExitCode::SUCCESS
}
