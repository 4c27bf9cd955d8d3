//! Reads the last lines of a file.

use std::ffi::{CStr, CString, c_int};
use std::mem::zeroed;
use std::ptr::null_mut;

use libuv_sys2::{
    uv_buf_init, uv_errno_t_UV_EISDIR as UV_EISDIR, uv_errno_t_UV_EOF as UV_EOF, uv_file,
    uv_fs_close, uv_fs_fstat, uv_fs_open, uv_fs_read, uv_fs_req_cleanup, uv_fs_t, uv_loop_t,
    uv_queue_work, uv_work_t,
};

/// Takes the lines, or libuv's negative error code.
pub type Done = Box<dyn FnOnce(Result<Vec<u8>, c_int>)>;

const BLOCK: u64 = 64 * 1024;

/// A worker touches every field but `done`, which is not `Send`.
struct Job {
    path: CString,
    lines: usize,
    result: Result<Vec<u8>, c_int>,
    done: Done,
}

/// Calls `done` once, with the last `lines` lines of the file at `path`.
///
/// # Safety
/// `event_loop` is open, and belongs to this thread.
pub unsafe fn tail(event_loop: *mut uv_loop_t, path: &CStr, lines: usize, done: Done) {
    let job = Job {
        path: path.to_owned(),
        lines,
        result: Ok(Vec::new()),
        done,
    };
    // SAFETY: the request and its job live until `on_done` frees them.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_work_t>()));
        (*request).data = Box::into_raw(Box::new(job)).cast();
        let status = uv_queue_work(event_loop, request, Some(on_work), Some(on_done));
        assert_eq!(status, 0);
    }
}

unsafe extern "C" fn on_work(request: *mut uv_work_t) {
    // SAFETY: this thread alone has the job for now, and leaves `done` alone.
    unsafe {
        let job = (*request).data.cast::<Job>();
        (*job).result = read_tail(&(*job).path, (*job).lines);
    }
}

unsafe extern "C" fn on_done(request: *mut uv_work_t, status: c_int) {
    assert_eq!(status, 0, "nothing cancels a job");
    // SAFETY: both came from `Box::into_raw`, and libuv is done with the request.
    let job = unsafe {
        let job = Box::from_raw((*request).data.cast::<Job>());
        drop(Box::from_raw(request));
        job
    };
    (job.done)(job.result);
}

/// Lends a request to one synchronous call, and cleans it up.
fn sync(call: impl FnOnce(*mut uv_fs_t) -> c_int) -> Result<c_int, c_int> {
    // SAFETY: zero is valid for a request, and libuv keeps no pointer to a synchronous one.
    unsafe {
        let mut request = zeroed::<uv_fs_t>();
        let result = call(&raw mut request);
        uv_fs_req_cleanup(&raw mut request);
        if result < 0 { Err(result) } else { Ok(result) }
    }
}

fn read_tail(path: &CStr, lines: usize) -> Result<Vec<u8>, c_int> {
    // SAFETY: `path` is a C string, and a synchronous call needs no loop.
    let file = sync(|request| unsafe {
        uv_fs_open(null_mut(), request, path.as_ptr(), libc::O_RDONLY, 0, None)
    })?;
    let result = read_backwards(file, lines);
    // SAFETY: the descriptor is ours, and this is its only close.
    let closed = sync(|request| unsafe { uv_fs_close(null_mut(), request, file, None) });
    result.and_then(|bytes| closed.map(|_| bytes))
}

fn read_backwards(file: uv_file, mut lines: usize) -> Result<Vec<u8>, c_int> {
    let (mut size, mut mode) = (0, 0);
    // SAFETY: `sync` lends a valid request.
    sync(|request| unsafe {
        let status = uv_fs_fstat(null_mut(), request, file, None);
        (size, mode) = ((*request).statbuf.st_size, (*request).statbuf.st_mode);
        status
    })?;
    // A directory's size can be 0, as on Windows, and then no read would report it.
    if mode & libc::S_IFMT as u64 == libc::S_IFDIR as u64 {
        return Err(UV_EISDIR);
    }
    let mut blocks = Vec::new();
    let mut end = size;
    while end > 0 && lines > 0 {
        let start = end.saturating_sub(BLOCK);
        let mut block = vec![0; (end - start) as usize];
        read_exactly(file, &mut block, start)?;
        // The file's last byte belongs to its last line, even if it is a newline.
        for at in (0..block.len() - usize::from(end == size)).rev() {
            lines -= usize::from(block[at] == b'\n');
            if lines == 0 {
                block.drain(..=at);
                break;
            }
        }
        blocks.push(block);
        end = start;
    }
    blocks.reverse();
    Ok(blocks.concat())
}

fn read_exactly(file: uv_file, block: &mut [u8], start: u64) -> Result<(), c_int> {
    let mut filled = 0;
    while filled < block.len() {
        let (rest, offset) = (&mut block[filled..], start as i64 + filled as i64);
        // SAFETY: the buffer describes `rest`, which outlives the call.
        let count = sync(|request| unsafe {
            let buffer = uv_buf_init(rest.as_mut_ptr().cast(), rest.len() as u32);
            uv_fs_read(null_mut(), request, file, &buffer, 1, offset, None)
        })?;
        if count == 0 {
            // The file has shrunk since its size was read.
            return Err(UV_EOF);
        }
        filled += count as usize;
    }
    Ok(())
}
