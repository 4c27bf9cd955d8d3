//! Which callbacks a handle with `UV_UDP_RECVMMSG` gets for two waiting datagrams.

#![cfg(target_os = "linux")]

use std::cell::{RefCell, UnsafeCell};
use std::ffi::{c_int, c_uint};
use std::mem::zeroed;
use std::net::UdpSocket;
use std::ptr;

use libuv_sys2::{
    sockaddr, sockaddr_in, uv_buf_init, uv_buf_t, uv_close, uv_handle_t, uv_ip4_addr,
    uv_is_closing, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_run_mode_UV_RUN_ONCE as UV_RUN_ONCE,
    uv_udp_bind, uv_udp_flags_UV_UDP_MMSG_CHUNK as CHUNK, uv_udp_flags_UV_UDP_MMSG_FREE as FREE,
    uv_udp_flags_UV_UDP_RECVMMSG as UV_UDP_RECVMMSG, uv_udp_getsockname, uv_udp_init_ex,
    uv_udp_recv_start, uv_udp_recv_stop, uv_udp_t,
};

const BUFFER_BYTES: usize = 2 * 64 * 1024;

struct State {
    buffer: UnsafeCell<[u8; BUFFER_BYTES]>,
    /// Called from every receive callback.
    react: unsafe fn(*mut uv_udp_t),
    flags: RefCell<Vec<c_uint>>,
}

unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `State` outlives the socket.
    unsafe {
        let state = &*(*handle).data.cast::<State>();
        *buf = uv_buf_init(state.buffer.get().cast(), BUFFER_BYTES as c_uint);
    }
}

unsafe extern "C" fn on_recv(
    socket: *mut uv_udp_t,
    _: isize,
    _: *const uv_buf_t,
    _: *const sockaddr,
    flags: c_uint,
) {
    // SAFETY: the `State` outlives the socket, which has not been freed.
    unsafe {
        let state = &*(*socket).data.cast::<State>();
        state.flags.borrow_mut().push(flags);
        (state.react)(socket);
    }
}

unsafe fn stop(socket: *mut uv_udp_t) {
    // SAFETY: the socket has not been freed.
    assert_eq!(unsafe { uv_udp_recv_stop(socket) }, 0);
}

unsafe fn close(socket: *mut uv_udp_t) {
    // SAFETY: the socket has not been freed, and the test prevents a second close.
    unsafe {
        if uv_is_closing(socket.cast()) == 0 {
            uv_close(socket.cast(), None);
        }
    }
}

fn flags_seen(react: unsafe fn(*mut uv_udp_t)) -> Vec<c_uint> {
    let state = State {
        buffer: UnsafeCell::new([0; BUFFER_BYTES]),
        react,
        flags: RefCell::default(),
    };
    // SAFETY: the socket and the loop are freed only once both are closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let socket = Box::into_raw(Box::new(zeroed::<uv_udp_t>()));
        assert_eq!(uv_udp_init_ex(event_loop, socket, UV_UDP_RECVMMSG), 0);
        (*socket).data = ptr::from_ref(&state).cast_mut().cast();
        let mut address = zeroed::<sockaddr_in>();
        assert_eq!(uv_ip4_addr(c"127.0.0.1".as_ptr(), 0, &mut address), 0);
        let mut length = size_of_val(&address) as c_int;
        let name = (&raw mut address).cast();
        assert_eq!(uv_udp_bind(socket, name, 0), 0);
        assert_eq!(uv_udp_getsockname(socket, name, &mut length), 0);

        let peer = UdpSocket::bind("127.0.0.1:0").unwrap();
        let port = u16::from_be(address.sin_port);
        for datagram in [b"one", b"two"] {
            peer.send_to(datagram, ("127.0.0.1", port)).unwrap();
        }
        assert_eq!(uv_udp_recv_start(socket, Some(on_alloc), Some(on_recv)), 0);
        uv_run(event_loop, UV_RUN_ONCE);
        close(socket);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop((Box::from_raw(socket), Box::from_raw(event_loop)));
    }
    state.flags.take()
}

#[test]
fn the_buffer_comes_back_after_its_slices() {
    assert_eq!(flags_seen(|_| {}), [CHUNK, CHUNK, FREE, 0]);
}

#[test]
fn stopping_at_a_slice_loses_the_other_slices_and_the_buffer() {
    assert_eq!(flags_seen(stop), [CHUNK]);
}

#[test]
fn closing_at_a_slice_still_delivers_the_rest() {
    assert_eq!(flags_seen(close), [CHUNK, CHUNK, FREE]);
}
