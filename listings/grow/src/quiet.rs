//! Drops a client that has gone quiet.

use std::mem::zeroed;
use std::rc::Rc;

use libuv_sys2::{uv_close, uv_timer_again, uv_timer_init, uv_timer_start, uv_timer_t};

use crate::{Client, free};

// ANCHOR: quiet
pub fn attach(client: &Rc<Client>) {
    let ms = client.timeout_ms;
    // SAFETY: both boxes live until `free`. A closed client calls no `on_send` hook.
    unsafe {
        let timer = Box::into_raw(Box::new(zeroed::<uv_timer_t>()));
        assert_eq!(uv_timer_init(client.event_loop(), timer), 0);
        (*timer).data = Box::into_raw(Box::new(client.clone())).cast();
        assert_eq!(uv_timer_start(timer, Some(on_quiet), ms, ms), 0);
        client.on_send(move || assert_eq!(uv_timer_again(timer), 0));
        client.when_closed(move || uv_close(timer.cast(), Some(free::<uv_timer_t, Rc<Client>>)));
    }
}

unsafe extern "C" fn on_quiet(timer: *mut uv_timer_t) {
    // SAFETY: `data` points to an `Rc<Client>` until `free` runs.
    let client = unsafe { &*(*timer).data.cast::<Rc<Client>>() };
    if !client.is_waiting() {
        client.send("bye: you have been quiet for too long");
        client.flush();
        client.close();
    }
}
// ANCHOR_END: quiet
