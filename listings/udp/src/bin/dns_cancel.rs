//! Cancelling a lookup that a worker has taken, and one that is still waiting.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;
use std::sync::Barrier;
use std::{env, ptr};

use libuv_sys2::{
    addrinfo, uv_cancel, uv_freeaddrinfo, uv_getaddrinfo, uv_getaddrinfo_t, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_queue_work, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_work_t,
};
use support::error_name;

/// The job meets the main thread here twice: when it starts, and to be let go.
static MEETING: Barrier = Barrier::new(2);

unsafe extern "C" fn occupy_worker(_: *mut uv_work_t) {
    MEETING.wait();
    MEETING.wait();
}

unsafe extern "C" fn after_work(job: *mut uv_work_t, _: c_int) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(job) });
}

/// # Safety
/// The loop is initialised.
unsafe fn look_up(event_loop: *mut uv_loop_t, label: &'static CStr) -> *mut uv_getaddrinfo_t {
    // SAFETY: the request lives until `on_resolved`, and the label for ever.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_getaddrinfo_t>()));
        (*request).data = label.as_ptr().cast_mut().cast();
        let (host, hints) = (c"127.0.0.1".as_ptr(), zeroed::<addrinfo>());
        let status = uv_getaddrinfo(
            event_loop,
            request,
            Some(on_resolved),
            host,
            ptr::null(),
            &hints,
        );
        assert_eq!(status, 0);
        request
    }
}

unsafe extern "C" fn on_resolved(
    request: *mut uv_getaddrinfo_t,
    status: c_int,
    list: *mut addrinfo,
) {
    // SAFETY: `data` is a static C string, the list is ours to free, and the box
    // came from `look_up`.
    unsafe {
        let label = CStr::from_ptr((*request).data.cast()).to_string_lossy();
        let result = if list.is_null() { "no list" } else { "a list" };
        println!("on_resolved {label}: {}, {result}", error_name(status));
        uv_freeaddrinfo(list);
        drop(Box::from_raw(request));
    }
}

fn main() {
    // SAFETY: there is no other thread yet to read the environment. Each request
    // lives until its callback, and no callback runs before `uv_run`.
    unsafe {
        env::set_var("UV_THREADPOOL_SIZE", "1");
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: cancel
        let first = look_up(event_loop, c"first");
        let job = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        let status = uv_queue_work(event_loop, job, Some(occupy_worker), Some(after_work));
        assert_eq!(status, 0);
        MEETING.wait(); // the only worker is past the first lookup, and in the job
        let second = look_up(event_loop, c"second");

        println!("uv_cancel first: {}", error_name(uv_cancel(first.cast())));
        println!("uv_cancel second: {}", error_name(uv_cancel(second.cast())));
        MEETING.wait();
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: cancel

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
