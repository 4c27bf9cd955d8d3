//! Between Rust's `SocketAddr` and C's `sockaddr`.

use std::ffi::{CString, c_int};
use std::mem::zeroed;
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV6};
use std::{env, io};

use libuv_sys2::{
    AF_INET, AF_INET6, sockaddr, sockaddr_in, sockaddr_in6, sockaddr_storage, uv_ip4_addr,
    uv_ip6_addr,
};

use crate::check;

/// A server's one optional argument. Without it, the system chooses a port on loopback.
pub fn address_argument() -> Option<SocketAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [] => Some((Ipv4Addr::LOCALHOST, 0).into()),
        [address] => address.to_str()?.parse().ok(),
        _ => None,
    }
}

/// Puts an address of either family in the form that libuv takes.
pub fn to_sockaddr(address: SocketAddr) -> io::Result<sockaddr_storage> {
    let ip = CString::new(address.ip().to_string())?;
    let port = c_int::from(address.port());
    // SAFETY: `ip` is a C string, and `storage` has room for either family.
    unsafe {
        let mut storage = zeroed::<sockaddr_storage>();
        let name = &raw mut storage;
        match address {
            SocketAddr::V4(_) => check(uv_ip4_addr(ip.as_ptr(), port, name.cast()))?,
            SocketAddr::V6(address) => {
                check(uv_ip6_addr(ip.as_ptr(), port, name.cast()))?;
                // This is `sin6_scope_id`, which Windows puts in a union.
                *name.cast::<u32>().add(6) = address.scope_id();
            }
        }
        Ok(storage)
    }
}

/// Copies an IPv4 or IPv6 address into Rust's type.
///
/// # Safety
/// `name` points to a whole address of the family that it states.
pub unsafe fn from_sockaddr(name: *const sockaddr) -> Option<SocketAddr> {
    // SAFETY: the family says which struct is there.
    unsafe {
        match u32::from((*name).sa_family) {
            AF_INET => {
                let v4 = name.cast::<sockaddr_in>().read_unaligned();
                let ip = *(&raw const v4.sin_addr).cast::<[u8; 4]>();
                Some((ip, u16::from_be(v4.sin_port)).into())
            }
            AF_INET6 => {
                let v6 = name.cast::<sockaddr_in6>().read_unaligned();
                let ip = *(&raw const v6.sin6_addr).cast::<[u8; 16]>();
                // This is `sin6_scope_id`, which Windows puts in a union.
                let scope = *(&raw const v6).cast::<u32>().add(6);
                let port = u16::from_be(v6.sin6_port);
                Some(SocketAddrV6::new(ip.into(), port, v6.sin6_flowinfo, scope).into())
            }
            _ => None,
        }
    }
}
