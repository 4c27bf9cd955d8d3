//! What a read callback can be told, with a buffer of four bytes.

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_int;
use std::io::Write;
use std::mem::zeroed;
use std::net::{Shutdown, TcpStream};
use std::{ptr, slice};

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_read_start, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t, uv_tcp_init,
    uv_tcp_open, uv_tcp_t,
};
use support::{connected_pair, error_name, into_raw};

struct Reader {
    buffer: UnsafeCell<[u8; 4]>,
    refusals_left: Cell<u32>,
    peer: TcpStream,
}

// ANCHOR: on_alloc
unsafe extern "C" fn on_alloc(handle: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: the `Reader` outlives the handle, and `buf` is ours to fill in.
    unsafe {
        let reader = &*(*handle).data.cast::<Reader>();
        *buf = match reader.refusals_left.get() {
            0 => uv_buf_init(reader.buffer.get().cast(), 4),
            left => {
                reader.refusals_left.set(left - 1);
                uv_buf_init(ptr::null_mut(), 0)
            }
        };
    }
}
// ANCHOR_END: on_alloc

// ANCHOR: on_read
unsafe extern "C" fn on_read(stream: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: the `Reader` outlives the handle.
    let reader = unsafe { &*(*stream).data.cast::<Reader>() };
    print!("nread = {}", error_name(nread as c_int));
    if nread > 0 {
        // SAFETY: libuv has put `nread` bytes in the buffer.
        let bytes = unsafe { slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize) };
        print!(": {}", bytes.escape_ascii());
    } else if nread == 0 {
        (&reader.peer).write_all(b"ef").unwrap();
        reader.peer.shutdown(Shutdown::Write).unwrap();
    }
    println!();
}
// ANCHOR_END: on_read

fn main() {
    let (socket, mut peer) = connected_pair();
    peer.write_all(b"ab").unwrap();
    peer.write_all(b"cd").unwrap();
    while socket.peek(&mut [0; 4]).unwrap() < 4 {} // until both have arrived
    let reader = Reader {
        buffer: UnsafeCell::new([0; 4]),
        refusals_left: Cell::new(2),
        peer,
    };

    // SAFETY: the loop and the handle stay at their heap addresses until closed,
    // and `reader` outlives both.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let tcp = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, tcp), 0);
        assert_eq!(uv_tcp_open(tcp, into_raw(socket)), 0);
        let stream = tcp.cast::<uv_stream_t>();
        (*stream).data = ptr::from_ref(&reader).cast_mut().cast();
        assert_eq!(uv_read_start(stream, Some(on_alloc), Some(on_read)), 0);
        let status = uv_read_start(stream, Some(on_alloc), Some(on_read));
        println!("a second uv_read_start: {}", error_name(status));
        uv_run(event_loop, UV_RUN_DEFAULT);
        println!("uv_run has returned, and the handle is still open");

        uv_close(tcp.cast(), Some(on_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
}

unsafe extern "C" fn on_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_tcp_t>()) });
}
