//! A socket's addresses as `SocketAddr`.

use std::ffi::c_int;
use std::io;
use std::net::SocketAddr;

use libuv_sys2::{AF_INET, AF_INET6, sockaddr};
use socket2::SockAddr;

use crate::runtime::error::check;

type Getter<Raw> = unsafe extern "C" fn(*const Raw, *mut sockaddr, *mut c_int) -> c_int;

/// # Safety
/// The socket is open, and `get` is its `getsockname` or `getpeername`.
pub(crate) unsafe fn address_of<Raw>(
    socket: *const Raw,
    get: Getter<Raw>,
) -> io::Result<SocketAddr> {
    // SAFETY: `get` writes an address of at most `length` bytes, and updates `length`.
    let ((), address) = unsafe {
        SockAddr::try_init(|room, length| check(get(socket, room.cast(), length.cast())))
    }?;
    address
        .as_socket()
        .ok_or_else(|| io::Error::other("not an IP address"))
}

/// # Safety
/// `raw` is null, or points to a whole address of the family that it names.
pub(crate) unsafe fn copy_address(raw: *const sockaddr) -> Option<SocketAddr> {
    // SAFETY: these are the sizes of the two families' addresses, and the room holds either.
    let copied = unsafe {
        let size = match raw.as_ref()?.sa_family.into() {
            AF_INET => 16,
            AF_INET6 => 28,
            _ => return None,
        };
        SockAddr::try_init(|room, length| {
            room.cast::<u8>().copy_from(raw.cast(), size);
            length.write(size as _);
            Ok(())
        })
    };
    copied.ok()?.1.as_socket()
}
