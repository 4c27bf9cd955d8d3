//! `file NAME`: a file's size and first line, within a time limit.

use std::ffi::{CString, c_int};
use std::fs::File;
use std::io::{self, Read};
use std::mem::zeroed;

use libuv_sys2::{uv_fs_lstat, uv_fs_req_cleanup, uv_fs_t};
use support::check;

use crate::{Reply, later, pool};

// ANCHOR: file
pub fn file(reply: Reply, name: &str) {
    if name.is_empty() || name.starts_with('.') || name.contains(['/', '\\', ':', '\0']) {
        return reply.finish("error: expected a plain file name");
    }
    later::finish_in(&reply, reply.client.timeout_ms, "error: timed out");
    let (event_loop, path) = (reply.client.event_loop(), CString::new(name).unwrap());
    // SAFETY: libuv copies the path. Both boxes live until `on_stat`.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_fs_t>()));
        (*request).data = Box::into_raw(Box::new((reply, name.to_owned()))).cast();
        let status = uv_fs_lstat(event_loop, request, path.as_ptr(), Some(on_stat));
        if status < 0 {
            // No callback will come, so we call it ourselves.
            (*request).result = status as _;
            on_stat(request);
        }
    }
}
// ANCHOR_END: file

// ANCHOR: on_stat
unsafe extern "C" fn on_stat(request: *mut uv_fs_t) {
    // SAFETY: both boxes came from `file`, and the request is not in flight.
    let (result, stat, (reply, name)) = unsafe {
        uv_fs_req_cleanup(request);
        let request = Box::from_raw(request);
        let state = Box::from_raw(request.data.cast::<(Reply, String)>());
        (request.result, request.statbuf, *state)
    };
    if let Err(why) = check(result as c_int) {
        reply.finish(format!("error: {why}"));
    } else if stat.st_mode & libc::S_IFMT as u64 != libc::S_IFREG as u64 {
        reply.finish("error: not a regular file");
    } else if !reply.is_over() {
        let work = move |_: &_| match first_line(&name) {
            Ok(line) => format!("{} bytes: {line}", stat.st_size),
            Err(why) => format!("error: {why}"),
        };
        pool::queue(reply, work, || {});
    }
}
// ANCHOR_END: on_stat

fn first_line(name: &str) -> io::Result<String> {
    let (mut options, mut bytes) = (File::options(), Vec::new());
    // Since the `lstat`, someone may have put a link or a FIFO in the file's place.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        libc::O_NOFOLLOW | libc::O_NONBLOCK,
    );
    let file = options.read(true).open(name)?;
    let is_cut = file.take(1024).read_to_end(&mut bytes)? == 1024 && !bytes.contains(&b'\n');
    let text = String::from_utf8_lossy(&bytes);
    let line = text.trim_start_matches('\u{feff}').lines().next();
    let is_odd = |letter: char| letter.is_control() && letter != '\t';
    Ok(line.unwrap_or("").replace(is_odd, "\u{fffd}") + if is_cut { "..." } else { "" })
}
