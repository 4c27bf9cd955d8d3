//! Reads from a serial port. A pseudo-terminal stands in for the device.
//!
//! Unix only: a port is configured with termios.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Write};
use std::mem::zeroed;
use std::os::fd::{AsRawFd, IntoRawFd};
use std::os::unix::fs::OpenOptionsExt;
use std::slice;

use libuv_sys2::{
    uv_buf_init, uv_buf_t, uv_close, uv_handle_t, uv_loop_close, uv_loop_init, uv_loop_t,
    uv_pipe_init, uv_pipe_open, uv_pipe_t, uv_read_start, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_stream_t,
};

// ANCHOR: open
fn open_port(path: &str) -> io::Result<File> {
    // Do not adopt the port as our terminal, or wait for a modem's carrier.
    let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
    let port = File::options()
        .read(true)
        .write(true)
        .custom_flags(flags)
        .open(path)?;
    // SAFETY: the descriptor is open, and `settings` is plain data.
    unsafe {
        let mut settings = zeroed();
        if libc::tcgetattr(port.as_raw_fd(), &mut settings) != 0 {
            return Err(io::Error::last_os_error());
        }
        libc::cfmakeraw(&mut settings);
        settings.c_cflag |= libc::CLOCAL | libc::CREAD;
        libc::cfsetspeed(&mut settings, libc::B115200);
        if libc::tcsetattr(port.as_raw_fd(), libc::TCSANOW, &settings) != 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(port)
}
// ANCHOR_END: open

unsafe extern "C" fn on_alloc(port: *mut uv_handle_t, _: usize, buf: *mut uv_buf_t) {
    // SAFETY: `data` points to 256 bytes, which outlast the handle.
    unsafe { *buf = uv_buf_init((*port).data.cast(), 256) };
}

unsafe extern "C" fn on_read(port: *mut uv_stream_t, nread: isize, buf: *const uv_buf_t) {
    // SAFETY: libuv has filled `nread` bytes, and a closing stream reads no more.
    unsafe {
        if nread > 0 {
            let bytes = slice::from_raw_parts((*buf).base.cast::<u8>(), nread as usize);
            print!("{}", bytes.escape_ascii());
            if bytes.ends_with(b"\n") {
                println!();
                uv_close(port.cast(), None);
            }
        } else if nread < 0 {
            eprintln!("the port has gone: {nread}");
            uv_close(port.cast(), None);
        }
    }
}

fn main() -> io::Result<()> {
    let mut device = File::options().read(true).write(true).open("/dev/ptmx")?;
    // SAFETY: the descriptor is a pseudo-terminal's, and no other thread calls `ptsname`.
    let path = unsafe {
        assert_eq!(libc::grantpt(device.as_raw_fd()), 0);
        assert_eq!(libc::unlockpt(device.as_raw_fd()), 0);
        CStr::from_ptr(libc::ptsname(device.as_raw_fd()))
    };
    let file = open_port(&path.to_string_lossy())?;
    device.write_all(b"21.5 C\r\n")?;

    // SAFETY: the loop, the handle and the buffer stay on the heap until the loop has closed.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        assert_eq!(uv_loop_init(event_loop), 0);
        let buffer = Box::into_raw(Box::new([0u8; 256]));
        let port = Box::into_raw(Box::new(zeroed::<uv_pipe_t>()));
        assert_eq!(uv_pipe_init(event_loop, port, 0), 0);
        (*port).data = buffer.cast();
        assert_eq!(uv_pipe_open(port, file.into_raw_fd()), 0);
        assert_eq!(uv_read_start(port.cast(), Some(on_alloc), Some(on_read)), 0);

        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(port));
        drop(Box::from_raw(buffer));
        drop(Box::from_raw(event_loop));
    }
    Ok(())
}
