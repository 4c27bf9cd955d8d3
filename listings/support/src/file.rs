//! Writing to a descriptor, for tools whose output may be a file or a pipe.

use std::io;
use std::mem::zeroed;
use std::ptr::null_mut;

use libuv_sys2::{
    uv_errno_t_UV_EAGAIN as UV_EAGAIN, uv_file, uv_fs_req_cleanup, uv_fs_t, uv_fs_write,
};

use crate::{buf_of, uv_error, wait_for_room};

/// Blocks until `file` has taken all of `bytes`, even if it is non-blocking.
pub fn write_to(file: uv_file, mut bytes: &[u8]) -> io::Result<()> {
    while !bytes.is_empty() {
        let buf = buf_of(&bytes[..bytes.len().min(1 << 30)]);
        // SAFETY: with no callback, the call uses no loop and keeps no pointer.
        let written = unsafe {
            let mut request = zeroed::<uv_fs_t>();
            let written = uv_fs_write(null_mut(), &raw mut request, file, &buf, 1, -1, None);
            uv_fs_req_cleanup(&raw mut request);
            written
        };
        match written {
            1.. => bytes = &bytes[written as usize..],
            0 => return Err(io::ErrorKind::WriteZero.into()),
            UV_EAGAIN => wait_for_room(file),
            code => return Err(uv_error(code)),
        }
    }
    Ok(())
}

/// Makes a write past `ulimit -f` fail, where it would have killed the process.
pub fn survive_size_limit() {
    #[cfg(unix)]
    // SAFETY: no handler is installed.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN)
    };
}
