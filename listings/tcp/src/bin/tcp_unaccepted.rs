//! A connection callback that does not accept.

use std::ffi::c_int;
use std::mem::zeroed;
use std::net::TcpStream;

use libuv_sys2::{
    uv_accept, uv_close, uv_handle_t, uv_listen, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_NOWAIT as UV_RUN_NOWAIT,
    uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE, uv_stream_t, uv_tcp_bind, uv_tcp_getsockname,
    uv_tcp_init, uv_tcp_t,
};
use support::{from_sockaddr, to_sockaddr};

// ANCHOR: callback
unsafe extern "C" fn on_connection(_: *mut uv_stream_t, _: c_int) {
    println!("on_connection");
}
// ANCHOR_END: callback

fn main() {
    let mut storage = to_sockaddr(([127, 0, 0, 1], 0).into()).unwrap();
    let mut length = size_of_val(&storage) as c_int;
    let name = (&raw mut storage).cast();

    // SAFETY: the loop and both handles stay at their heap addresses until closed,
    // and `name` has room for any address.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let [listener, client] = [(); 2].map(|()| Box::into_raw(Box::new(zeroed::<uv_tcp_t>())));
        assert_eq!(uv_tcp_init(event_loop, listener), 0);
        assert_eq!(uv_tcp_init(event_loop, client), 0);
        assert_eq!(uv_tcp_bind(listener, name, 0), 0);
        assert_eq!(uv_tcp_getsockname(listener, name, &mut length), 0);
        let address = from_sockaddr(name).unwrap();

        // ANCHOR: question
        assert_eq!(uv_listen(listener.cast(), 128, Some(on_connection)), 0);
        let _peers = [(); 3].map(|()| TcpStream::connect(address).unwrap());
        println!("three clients have connected");

        uv_run(event_loop, UV_RUN_ONCE);
        for _ in 0..10 {
            uv_run(event_loop, UV_RUN_NOWAIT);
        }
        println!("uv_accept: {}", uv_accept(listener.cast(), client.cast()));
        uv_run(event_loop, UV_RUN_NOWAIT);
        // ANCHOR_END: question

        uv_close(client.cast(), Some(on_close));
        uv_close(listener.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
