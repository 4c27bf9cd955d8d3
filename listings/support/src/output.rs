//! Printing that does not panic, as `println!` does when the output is closed or non-blocking.

use std::ffi::c_int;
use std::fmt::Display;
use std::io::{self, Write};

/// Writes a line to standard output.
pub fn say(line: impl Display) -> io::Result<()> {
    print(format!("{line}\n").as_bytes())
        .map_err(|error| io::Error::new(error.kind(), format!("standard output: {error}")))
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn complain(line: impl Display) {
    let _ = write_all(io::stderr(), 2, format!("{line}\n").as_bytes());
}

/// Writes `bytes` to standard output, now.
pub fn print(bytes: &[u8]) -> io::Result<()> {
    // `io::stdout` would report success if the descriptor is not open for writing.
    #[cfg(unix)]
    // SAFETY: descriptor 1 is open, and `ManuallyDrop` leaves it so.
    let output = &*std::mem::ManuallyDrop::new(unsafe {
        <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(1)
    });
    #[cfg(windows)]
    let output = io::stdout();
    write_all(output, 1, bytes)
}

/// Waits for a slow reader, even if another program has made the descriptor non-blocking.
fn write_all(mut output: impl Write, descriptor: c_int, mut bytes: &[u8]) -> io::Result<()> {
    loop {
        let written = output.write(bytes).map(|count| bytes = &bytes[count..]);
        match written.and_then(|()| output.flush()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => wait_for_room(descriptor),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Ok(()) if !bytes.is_empty() => {}
            result => return result,
        }
    }
}

/// Blocks until `descriptor` has room for a line, or a signal arrives.
#[cfg_attr(windows, allow(unused_variables))]
pub fn wait_for_room(descriptor: c_int) {
    #[cfg(unix)]
    // SAFETY: zero is a valid `pollfd`. If the output is broken, the next write says how.
    unsafe {
        let mut output = std::mem::zeroed::<libc::pollfd>();
        (output.fd, output.events) = (descriptor, libc::POLLOUT);
        libc::poll(&mut output, 1, -1);
    }
}
