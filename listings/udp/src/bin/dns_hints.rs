//! How hints change the answer to a lookup. No name server is asked.

use std::ffi::{CStr, c_int};
use std::mem::zeroed;

use libuv_sys2::{
    AI_NUMERICHOST, SOCK_STREAM, addrinfo, uv_freeaddrinfo, uv_getaddrinfo, uv_getaddrinfo_t,
    uv_loop_close, uv_loop_init, uv_loop_t,
};
use support::error_name;

/// Looks `host` up on this thread, and prints the error or the number of entries.
///
/// # Safety
/// The loop is initialised.
unsafe fn show(event_loop: *mut uv_loop_t, label: &str, host: &CStr, hints: &addrinfo) {
    // SAFETY: without a callback, libuv is done with the request when the call
    // returns. The list is read before it is freed.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_getaddrinfo_t>()));
        let status = uv_getaddrinfo(
            event_loop,
            request,
            None,
            host.as_ptr(),
            c"80".as_ptr(),
            hints,
        );
        let (mut entry, mut count) = ((*request).addrinfo, 0);
        while !entry.is_null() {
            (entry, count) = ((*entry).ai_next, count + 1);
        }
        println!(
            "{host:?}, {label}: status {}, entries {count}",
            error_name(status)
        );
        uv_freeaddrinfo((*request).addrinfo);
        drop(Box::from_raw(request));
    }
}

fn main() {
    // SAFETY: the loop stays at its heap address until it is closed, and zeroed
    // hints are valid.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: hints
        let mut hints = zeroed::<addrinfo>();
        show(event_loop, "any type", c"127.0.0.1", &hints);
        hints.ai_socktype = SOCK_STREAM as c_int;
        show(event_loop, "SOCK_STREAM", c"127.0.0.1", &hints);
        hints.ai_flags = AI_NUMERICHOST as c_int;
        show(event_loop, "AI_NUMERICHOST", c"localhost", &hints);
        // ANCHOR_END: hints

        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}
