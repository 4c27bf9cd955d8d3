//! Tries one port after another, with a new handle for each.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::TcpListener;

use libuv_sys2::{
    sockaddr_in, uv_close, uv_errno_t_UV_EADDRINUSE as UV_EADDRINUSE, uv_handle_t, uv_ip4_addr,
    uv_listen, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_bind, uv_tcp_init, uv_tcp_t,
};

fn main() {
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = c_int::from(occupant.local_addr().unwrap().port());

    // SAFETY: the loop and each handle stay at their heap addresses until closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut address = zeroed::<sockaddr_in>();
        // ANCHOR: retry
        for port in [taken, 0] {
            let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
            assert_eq!(uv_tcp_init(event_loop, tcp), 0);
            assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), port, &mut address), 0);
            assert_eq!(uv_tcp_bind(tcp, (&raw const address).cast(), 0), 0);
            match uv_listen(tcp.cast(), 128, Some(on_connection)) {
                0 => println!("listening"), // A server would keep this handle, and `break`.
                UV_EADDRINUSE => println!("taken"),
                status => panic!("uv_listen: {status}"),
            }
            uv_close(tcp.cast(), Some(on_close));
        }
        // ANCHOR_END: retry
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_connection(_: *mut uv_stream_t, _: c_int) {}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
