//! What `Loop::as_raw` allows.

use std::mem::zeroed;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use safe_uv::{Loop, Timer, sys};

/// The library closes its own signal watchers and path pollers in special ways.
pub fn the_loops_drop_closes_a_users_handles_and_ignores_their_data() {
    static CLOSED: AtomicU32 = AtomicU32::new(0);
    extern "C" fn on_close(_: *mut sys::uv_handle_t) {
        CLOSED.fetch_add(1, SeqCst);
    }
    let event_loop = Loop::new().unwrap();
    // SAFETY: the handles start as zeros, and are freed after the loop's drop.
    unsafe {
        let signal = Box::into_raw(Box::new(zeroed::<sys::uv_signal_t>()));
        let poller = Box::into_raw(Box::new(zeroed::<sys::uv_fs_poll_t>()));
        let timer = Box::into_raw(Box::new(zeroed::<sys::uv_timer_t>()));
        assert_eq!(sys::uv_signal_init(event_loop.as_raw(), signal), 0);
        assert_eq!(sys::uv_fs_poll_init(event_loop.as_raw(), poller), 0);
        assert_eq!(sys::uv_timer_init(event_loop.as_raw(), timer), 0);
        (*signal).data = poller.cast();
        // Once it is closing, this one has the same function in two fields, as the library's have.
        (*timer).data = on_close as _;
        sys::uv_close(timer.cast(), Some(on_close));
        drop(event_loop);
        assert_eq!(CLOSED.load(SeqCst), 1);
        assert_ne!(sys::uv_is_closing(signal.cast()), 0);
        assert_eq!((*signal).data, poller.cast());
        drop((
            Box::from_raw(signal),
            Box::from_raw(poller),
            Box::from_raw(timer),
        ));
    }
}

pub fn a_handle_lends_its_pointer_while_it_is_open() {
    let event_loop = Loop::new().unwrap();
    let timer = Timer::new(&event_loop).unwrap();
    // SAFETY: the handle is open, and this only reads it.
    let its_loop = unsafe { (*timer.as_raw().unwrap()).loop_ };
    assert_eq!(its_loop, event_loop.as_raw());
    drop(event_loop);
    assert!(timer.as_raw().is_err());
}
