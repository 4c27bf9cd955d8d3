//! Gathers a client's replies, and writes them once in an iteration.

use std::mem::zeroed;
use std::rc::Rc;

use libuv_sys2::{uv_close, uv_prepare_init, uv_prepare_start, uv_prepare_stop, uv_prepare_t};

use crate::{Client, free};

// ANCHOR: batch
pub fn attach(client: &Rc<Client>) {
    client.batched.set(true);
    // SAFETY: both boxes live until `free`. A closed client calls no `on_send` hook.
    unsafe {
        let prepare = Box::into_raw(Box::new(zeroed::<uv_prepare_t>()));
        assert_eq!(uv_prepare_init(client.event_loop(), prepare), 0);
        (*prepare).data = Box::into_raw(Box::new(client.clone())).cast();
        client.on_send(move || assert_eq!(uv_prepare_start(prepare, Some(on_prepare)), 0));
        client
            .when_closed(move || uv_close(prepare.cast(), Some(free::<uv_prepare_t, Rc<Client>>)));
    }
}

unsafe extern "C" fn on_prepare(prepare: *mut uv_prepare_t) {
    // SAFETY: `data` points to an `Rc<Client>` until `free` runs.
    unsafe {
        uv_prepare_stop(prepare);
        (*(*prepare).data.cast::<Rc<Client>>()).flush();
    }
}
// ANCHOR_END: batch
