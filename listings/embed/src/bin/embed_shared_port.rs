//! Three listeners ask for one port, two of them with `UV_TCP_REUSEPORT`.
//!
//! Linux only: macOS and Windows refuse the flag.

use std::ffi::c_int;
use std::mem::zeroed;

use libuv_sys2::{
    sockaddr_in, uv_close, uv_handle_t, uv_ip4_addr, uv_listen, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_bind,
    uv_tcp_flags_UV_TCP_REUSEPORT as UV_TCP_REUSEPORT, uv_tcp_getsockname, uv_tcp_init, uv_tcp_t,
};
use support::error_name;

#[cfg(not(target_os = "linux"))]
compile_error!("this program is for Linux only");

fn main() {
    // SAFETY: each listener stays at its heap address until `on_close`, and the loop
    // until it is closed. `name` points to `length` bytes.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), 0, &mut address), 0);
        let mut length = size_of_val(&address) as c_int;
        let name = (&raw mut address).cast();

        // ANCHOR: listen
        let listeners = [UV_TCP_REUSEPORT, UV_TCP_REUSEPORT, 0].map(|flags| {
            let listener = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
            assert_eq!(uv_tcp_init(event_loop, listener), 0);
            assert_eq!(uv_tcp_bind(listener, name, flags), 0);
            let status = uv_listen(listener.cast(), 128, Some(on_connection));
            println!(
                "flag set: {}, uv_listen: {}",
                flags != 0,
                error_name(status)
            );
            // The next listener asks for the port that this one got.
            uv_tcp_getsockname(listener, name, &mut length);
            listener
        });
        // ANCHOR_END: listen

        for listener in listeners {
            uv_close(listener.cast(), Some(on_close));
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

extern "C" fn on_connection(_: *mut uv_stream_t, _: c_int) {}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
