//! Submits many writes at once, without and with offsets, and checks where they land.

use std::fs;
use std::mem::zeroed;

use libuv_sys2::{
    uv_buf_init, uv_file, uv_fs_req_cleanup, uv_fs_t, uv_fs_write, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
};

const RECORDS: usize = 2000;
const LENGTH: usize = 5;

// ANCHOR: submit
/// # Safety
/// The loop is initialised, and `file` stays open until it has run.
unsafe fn write_record(event_loop: *mut uv_loop_t, file: uv_file, number: usize, offset: i64) {
    let record: [u8; LENGTH] = format!("{number:04}\n").into_bytes().try_into().unwrap();
    // SAFETY: the request and its record live until `on_write` frees them.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        (*request).data = Box::into_raw(Box::new(record)).cast();
        let buffers = [uv_buf_init((*request).data.cast(), LENGTH as u32)];
        let list = buffers.as_ptr();
        let status = uv_fs_write(event_loop, request, file, list, 1, offset, Some(on_write));
        assert_eq!(status, 0);
    }
}
// ANCHOR_END: submit

unsafe extern "C" fn on_write(request: *mut uv_fs_t) {
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the request.
    unsafe {
        assert_eq!((*request).result, LENGTH as isize);
        uv_fs_req_cleanup(request);
        drop(Box::from_raw((*request).data.cast::<[u8; LENGTH]>()));
        drop(Box::from_raw(request));
    }
}

fn main() {
    // SAFETY: the loop stays at its heap address, and the files outlive its runs.
    unsafe {
        let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC;
        let shared = libc::open(c"shared.txt".as_ptr(), flags, 0o666);
        let placed = libc::open(c"placed.txt".as_ptr(), flags, 0o666);
        assert!(shared >= 0 && placed >= 0, "cannot create the files");
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);

        // ANCHOR: both
        for number in 0..RECORDS {
            write_record(event_loop, shared, number, -1);
        }
        uv_run(event_loop, UV_RUN_DEFAULT);

        for number in 0..RECORDS {
            let offset = (number * LENGTH) as i64;
            write_record(event_loop, placed, number, offset);
        }
        uv_run(event_loop, UV_RUN_DEFAULT);
        // ANCHOR_END: both

        assert_eq!((libc::close(shared), libc::close(placed)), (0, 0));
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
    }
    report("offset -1", "shared.txt");
    report("own offsets", "placed.txt");
}

fn report(label: &str, path: &str) {
    let text = fs::read_to_string(path).unwrap();
    let misplaced = text
        .lines()
        .enumerate()
        .filter(|&(at, line)| line.parse() != Ok(at))
        .count();
    println!("{label}: {misplaced} misplaced of {}", text.lines().count());
}
