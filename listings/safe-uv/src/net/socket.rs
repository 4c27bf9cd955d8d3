//! The system's socket inside a handle: giving libuv one, and reaching the one that it has.

use std::ffi::c_int;
use std::io;
use std::mem::{self, ManuallyDrop};
#[cfg(unix)]
use std::os::fd::{AsRawFd, FromRawFd};
#[cfg(windows)]
use std::os::windows::io::{AsRawSocket, FromRawSocket};

use libuv_sys2::{uv_fileno, uv_os_sock_t};
use socket2::Socket;

use crate::runtime::error::check;
use crate::runtime::handle::{Handle, State};

/// Gives `socket` to one of libuv's `open` functions, which owns it only after a success.
pub(crate) fn hand_over(
    socket: impl Into<Socket>,
    open: impl FnOnce(uv_os_sock_t) -> c_int,
) -> io::Result<()> {
    let socket = socket.into();
    // Any descriptor can be passed off as a socket, and libuv aborts if epoll refuses it.
    socket.r#type()?;
    #[cfg(unix)]
    let (number, socket) = match socket.as_raw_fd() {
        // libuv would never close these.
        ..=2 => socket.try_clone().map(|copy| (copy.as_raw_fd(), copy))?,
        number => (number, socket),
    };
    #[cfg(windows)]
    let number = socket.as_raw_socket() as uv_os_sock_t;
    check(open(number)).map(|()| mem::forget(socket))
}

impl<Raw, S: State> Handle<Raw, S> {
    /// Lends the handle's socket to `body`, which must not close the handle.
    pub fn with_socket<T>(&self, body: impl FnOnce(&Socket) -> io::Result<T>) -> io::Result<T> {
        // SAFETY: the handle is open, and so its socket is until this returns. It is not dropped.
        let socket = unsafe {
            let mut number = mem::zeroed();
            check(uv_fileno(self.open()?.cast(), &mut number))?;
            #[cfg(unix)]
            let socket = Socket::from_raw_fd(number);
            #[cfg(windows)]
            let socket = Socket::from_raw_socket(number.addr() as _);
            ManuallyDrop::new(socket)
        };
        body(&socket)
    }
}
