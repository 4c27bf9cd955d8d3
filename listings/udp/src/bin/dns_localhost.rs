//! Looks up the addresses of `localhost`, and then the name of the first.

use std::ffi::{CStr, c_char, c_int};
use std::mem::zeroed;
use std::net::SocketAddr;

use libuv_sys2::{
    AF_UNSPEC, NI_NAMEREQD, NI_NUMERICSERV, SOCK_STREAM, addrinfo, sockaddr, uv_freeaddrinfo,
    uv_getaddrinfo, uv_getaddrinfo_t, uv_getnameinfo, uv_getnameinfo_t, uv_loop_close,
    uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};
use support::{error_name, from_sockaddr};

fn main() {
    // SAFETY: the loop is freed only once closed, and the request only by
    // `on_resolved`. libuv copies the strings and the hints.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: look_up
        let mut hints = zeroed::<addrinfo>();
        hints.ai_family = AF_UNSPEC as c_int;
        hints.ai_socktype = SOCK_STREAM as c_int;
        let (host, port) = (c"localhost".as_ptr(), c"80".as_ptr());
        let request = Box::into_raw(Box::new(zeroed::<uv_getaddrinfo_t>()));
        let status = uv_getaddrinfo(event_loop, request, Some(on_resolved), host, port, &hints);
        assert_eq!(status, 0);
        // ANCHOR_END: look_up

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

// ANCHOR: on_resolved
unsafe extern "C" fn on_resolved(
    request: *mut uv_getaddrinfo_t,
    status: c_int,
    list: *mut addrinfo,
) {
    println!("on_resolved: {}", error_name(status));
    // SAFETY: the list is ours to free, and is null after an error. libuv is
    // done with the request, which came from `Box::into_raw`.
    unsafe {
        for address in addresses(list) {
            println!("  {address}");
        }
        if !list.is_null() {
            find_name((*request).loop_, (*list).ai_addr);
        }
        uv_freeaddrinfo(list);
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: on_resolved

// ANCHOR: addresses
/// Copies the addresses out of a lookup's list, in order.
///
/// # Safety
/// `entry` is null, or a list from `uv_getaddrinfo` that has not been freed.
unsafe fn addresses(mut entry: *const addrinfo) -> Vec<SocketAddr> {
    let mut found = Vec::new();
    while !entry.is_null() {
        // SAFETY: each entry holds an address, and a pointer to the next or null.
        unsafe {
            found.extend(from_sockaddr((*entry).ai_addr));
            entry = (*entry).ai_next;
        }
    }
    found
}
// ANCHOR_END: addresses

// ANCHOR: find_name
/// # Safety
/// The loop is initialised, and `address` points to an IPv4 or IPv6 address.
unsafe fn find_name(event_loop: *mut uv_loop_t, address: *const sockaddr) {
    let flags = (NI_NAMEREQD | NI_NUMERICSERV) as c_int;
    // SAFETY: libuv copies the address, and the request lives until `on_named`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_getnameinfo_t>()));
        let status = uv_getnameinfo(event_loop, request, Some(on_named), address, flags);
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_named(
    request: *mut uv_getnameinfo_t,
    status: c_int,
    host: *const c_char,
    _service: *const c_char,
) {
    println!("on_named: {}", error_name(status));
    // SAFETY: on success `host` is a C string inside the request, which is freed last.
    unsafe {
        if status == 0 {
            println!("  {:?}", CStr::from_ptr(host));
        }
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: find_name
