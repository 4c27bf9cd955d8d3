//! WRONG ON PURPOSE: calls `uv_stop` from another thread.

use std::mem::zeroed;
use std::sync::atomic::AtomicPtr;
use std::thread;
use std::time::Duration;

use libuv_sys2::{
    uv_async_init, uv_async_send, uv_async_t, uv_close, uv_loop_close, uv_loop_configure,
    uv_loop_init, uv_loop_option_UV_METRICS_IDLE_TIME as UV_METRICS_IDLE_TIME, uv_loop_t,
    uv_metrics_idle_time, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stop,
};

fn main() {
    // SAFETY: none for `uv_stop`. The loop and the handle outlast the other thread.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        assert_eq!(uv_loop_configure(event_loop, UV_METRICS_IDLE_TIME), 0);
        let waker = Box::into_raw(Box::new(zeroed::<uv_async_t>()));
        assert_eq!(uv_async_init(event_loop, waker, None), 0);

        let pointers = (AtomicPtr::new(event_loop), AtomicPtr::new(waker));
        let other = thread::spawn(move || {
            let (event_loop, waker) = (pointers.0.into_inner(), pointers.1.into_inner());
            // Wait until the loop is asleep. Any thread may ask for the idle time.
            while uv_metrics_idle_time(event_loop) == 0 {
                thread::yield_now();
            }
            uv_stop(event_loop);
            println!("uv_stop was called");
            thread::sleep(Duration::from_millis(200));
            println!("200 ms later: waking the loop");
            assert_eq!(uv_async_send(waker), 0);
        });
        uv_run(event_loop, UV_RUN_DEFAULT);
        println!("uv_run returns");
        other.join().unwrap();

        uv_close(waker.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(waker));
        drop(Box::from_raw(event_loop));
    }
}
