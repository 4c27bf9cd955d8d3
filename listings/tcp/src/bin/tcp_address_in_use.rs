//! Which call reports that a port is taken.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::TcpListener;

use libuv_sys2::{
    uv_close, uv_handle_t, uv_listen, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_bind, uv_tcp_getsockname,
    uv_tcp_init, uv_tcp_t,
};
use support::{error_name, to_sockaddr};

fn main() {
    let occupant = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut storage = to_sockaddr(occupant.local_addr().unwrap()).unwrap();

    // SAFETY: the loop and the handle stay at their heap addresses until closed,
    // and `storage` has room for any address.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);
        let address = (&raw mut storage).cast();
        let mut length = size_of_val(&storage) as c_int;

        // ANCHOR: calls
        let status = uv_tcp_bind(tcp, address, 0);
        println!("uv_tcp_bind: {}", error_name(status));
        let status = uv_tcp_getsockname(tcp, address, &mut length);
        println!("uv_tcp_getsockname: {}", error_name(status));
        let status = uv_listen(tcp.cast(), 128, Some(on_connection));
        println!("uv_listen: {}", error_name(status));
        // ANCHOR_END: calls

        uv_close(tcp.cast(), Some(on_close));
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
