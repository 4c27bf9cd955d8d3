//! WRONG ON PURPOSE: changes the bytes of a write before its callback.

use std::io::Read;
use std::mem::zeroed;
use std::thread;

use libuv_sys2::{
    uv_buf_init, uv_close, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_tcp_init, uv_tcp_open, uv_tcp_t, uv_write,
    uv_write_t,
};
use support::{connected_pair, into_raw};

unsafe extern "C" fn on_write(request: *mut uv_write_t, status: i32) {
    assert_eq!(status, 0);
    // SAFETY: the stream is open, and the request came from `Box::into_raw`.
    unsafe {
        uv_close((*request).handle.cast(), None);
        drop(Box::from_raw(request));
    }
}

/// Sends `length` times the letter a, and returns what the peer gets.
fn send(length: u32) -> Vec<u8> {
    let (ours, mut peer) = connected_pair();
    let mut bytes = vec![b'a'; length as usize];

    // SAFETY: none for `fill`. The loop and the stream stay on the heap until the loop has closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let stream = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, stream), 0);
        assert_eq!(uv_tcp_open(stream, into_raw(ours)), 0);
        let request = Box::into_raw(Box::new(zeroed::<uv_write_t>()));

        // ANCHOR: fault
        let buf = uv_buf_init(bytes.as_mut_ptr().cast(), length);
        assert_eq!(uv_write(request, stream.cast(), &buf, 1, Some(on_write)), 0);
        bytes.fill(b'?');
        // ANCHOR_END: fault

        let reader = thread::spawn(move || {
            let mut received = Vec::new();
            peer.read_to_end(&mut received).unwrap();
            received
        });
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(stream));
        drop(Box::from_raw(event_loop));
        reader.join().unwrap()
    }
}

fn main() {
    for length in [100, 16_000_000] {
        let received = send(length);
        let start = received[..4].escape_ascii();
        let end = received[received.len() - 4..].escape_ascii();
        println!("{} bytes: {start}...{end}", received.len());
    }
}
