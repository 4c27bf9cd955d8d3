//! `after MS TEXT`, and a time limit for any command.

use std::mem::zeroed;

use libuv_sys2::{uv_close, uv_timer_init, uv_timer_start, uv_timer_t};

use crate::{Reply, free};

pub fn after(reply: Reply, rest: &str) {
    let (ms, text) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
    if let Some(ms) = reply.number(ms, 60_000) {
        finish_in(&reply, ms.into(), text.trim_start());
    }
}

// ANCHOR: finish_in
type Answer = (Reply, String);

/// Finishes the command with `text` in `ms` milliseconds, unless it is over by then.
pub fn finish_in(reply: &Reply, ms: u64, text: &str) {
    // SAFETY: both boxes live until `free`, and only `when_over` closes the handle.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(reply.client.event_loop(), timer), 0);
        (*timer).data = Box::into_raw(Box::new((reply.clone(), text.to_owned()))).cast();
        assert_eq!(uv_timer_start(timer, Some(on_timer), ms, 0), 0);
        reply.when_over(move || uv_close(timer.cast(), Some(free::<uv_timer_t, Answer>)));
    }
}

unsafe extern "C" fn on_timer(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to an `Answer` until `free` runs.
    let (reply, text) = unsafe { &*(*timer).data.cast::<Answer>() };
    reply.finish(text);
}
// ANCHOR_END: finish_in
