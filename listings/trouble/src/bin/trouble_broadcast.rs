//! Sends a broadcast to itself, before and after asking for leave to broadcast.
//!
//! Linux only: it uses the broadcast address that Linux gives the loopback network.

#[cfg(not(target_os = "linux"))]
compile_error!("this program needs Linux's loopback network");

use std::ffi::{CStr, c_int};
use std::mem::zeroed;

use libuv_sys2::{
    sockaddr_in, uv_buf_init, uv_close, uv_ip4_addr, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror, uv_udp_bind,
    uv_udp_getsockname, uv_udp_init, uv_udp_set_broadcast, uv_udp_t, uv_udp_try_send,
};

fn report(call: &str, status: c_int) {
    if status < 0 {
        // SAFETY: for a code that it knows, libuv returns a static string.
        let message = unsafe { CStr::from_ptr(uv_strerror(status)) };
        println!("{call}: {}", message.to_string_lossy());
    } else {
        println!("{call}: ok");
    }
}

fn main() {
    // SAFETY: the loop and the handle stay on the heap until the loop has closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let udp = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init(event_loop, udp), 0);
        report("set_broadcast before bind", uv_udp_set_broadcast(udp, 1));

        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.255.255.255".as_ptr(), 0, &mut address), 0);
        let address = (&raw mut address).cast();
        assert_eq!(uv_udp_bind(udp, address, 0), 0);
        let mut length = size_of::<sockaddr_in>() as c_int;
        assert_eq!(uv_udp_getsockname(udp, address, &mut length), 0);

        let buf = uv_buf_init(c"ping".as_ptr().cast_mut(), 4);
        report("send", uv_udp_try_send(udp, &buf, 1, address));
        report("set_broadcast after bind", uv_udp_set_broadcast(udp, 1));
        report("send", uv_udp_try_send(udp, &buf, 1, address));

        uv_close(udp.cast(), None);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(udp));
        drop(Box::from_raw(event_loop));
    }
}
