//! From a name to its addresses, and back.

use std::ffi::{CStr, CString, c_char, c_int};
use std::net::{IpAddr, SocketAddr};
use std::{io, mem, ptr};

use libuv_sys2::{
    NI_NAMEREQD, addrinfo, uv_errno_t_UV_EINVAL as UV_EINVAL, uv_freeaddrinfo, uv_getaddrinfo,
    uv_getaddrinfo_t, uv_getnameinfo, uv_getnameinfo_t,
};
use socket2::{SockAddr, Type};

use crate::Loop;
use crate::net::address::copy_address;
use crate::runtime::error::check;
use crate::threads::pool_request;

/// Finds the addresses of `host`, a name or an IP address, and gives each the port `port`.
///
/// They come in the order in which to try them. Lookups run on the pool, on at most
/// half of its threads, and dropping the loop waits for one that has started.
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// safe_uv::lookup_host(&event_loop, "localhost", 80, |_, found| {
///     assert!(found.unwrap()[0].ip().is_loopback());
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn lookup_host<F>(event_loop: &Loop, host: &str, port: u16, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Vec<SocketAddr>>) + 'static,
{
    lookup_service(event_loop, Some(host), &port.to_string(), done)
}

/// Like [`lookup_host`], for a TCP service that is given by name, such as `http`, or by number.
/// Without a host, it finds each family's loopback address.
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// safe_uv::lookup_service(&event_loop, None, "80", |_, found| {
///     assert!(found.unwrap()[0].ip().is_loopback());
/// })?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn lookup_service<F>(
    event_loop: &Loop,
    host: Option<&str>,
    service: &str,
    done: F,
) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<Vec<SocketAddr>>) + 'static,
{
    unsafe extern "C" fn on_found<F: FnOnce(&Loop, io::Result<Vec<SocketAddr>>)>(
        raw: *mut uv_getaddrinfo_t,
        status: c_int,
        list: *mut addrinfo,
    ) {
        // SAFETY: the list is null or ours to free, and the request owns an `F`.
        unsafe {
            let (mut found, mut next) = (Vec::new(), list);
            while let Some(entry) = next.as_ref() {
                found.extend(copy_address(entry.ai_addr));
                next = entry.ai_next;
            }
            uv_freeaddrinfo(list);
            pool_request::finish((*raw).loop_, raw, |event_loop, done: F| {
                done(event_loop, check(status).map(|()| found));
            });
        }
    }
    // An older libuv would look up an empty name, and glibc would wrap a port above 65535.
    let is_service = service.contains(char::is_alphabetic) || service.parse::<u16>().is_ok();
    if host == Some("") || !is_service {
        return check(UV_EINVAL);
    }
    let (host, service) = (host.map(CString::new).transpose()?, CString::new(service)?);
    // SAFETY: the loop is open, zeros are valid hints, and libuv copies them and the names.
    pool_request::submit::<uv_getaddrinfo_t, _>(event_loop, done, |request| unsafe {
        let mut hints: addrinfo = mem::zeroed();
        // With no type, each address would come once for each type of socket.
        hints.ai_socktype = Type::STREAM.into();
        let (raw, host) = (
            request.cast(),
            host.as_deref().map_or(ptr::null(), CStr::as_ptr),
        );
        uv_getaddrinfo(
            event_loop.raw(),
            raw,
            Some(on_found::<F>),
            host,
            service.as_ptr(),
            &hints,
        )
    })
}

/// Finds the name of `address`, on the pool. An address that has none is an error.
///
/// Whoever owns an address chooses its name, so do not take the name as proof.
///
/// ```
/// let event_loop = safe_uv::Loop::new()?;
/// safe_uv::lookup_addr(&event_loop, [127, 0, 0, 1].into(), |_, name| println!("{name:?}"))?;
/// event_loop.run()?;
/// # Ok::<(), std::io::Error>(())
/// ```
pub fn lookup_addr<F>(event_loop: &Loop, address: IpAddr, done: F) -> io::Result<()>
where
    F: FnOnce(&Loop, io::Result<String>) + 'static,
{
    unsafe extern "C" fn on_named<F: FnOnce(&Loop, io::Result<String>)>(
        raw: *mut uv_getnameinfo_t,
        status: c_int,
        host: *const c_char,
        _service: *const c_char,
    ) {
        // SAFETY: after a success, the name is a C string inside the request, which owns an `F`.
        unsafe {
            let name = check(status).map(|()| CStr::from_ptr(host).to_string_lossy().into_owned());
            pool_request::finish((*raw).loop_, raw, |event_loop, done: F| {
                done(event_loop, name)
            });
        }
    }
    let address = SockAddr::from(SocketAddr::new(address, 0));
    // SAFETY: the loop is open, and libuv copies the address.
    pool_request::submit::<uv_getnameinfo_t, _>(event_loop, done, |request| unsafe {
        let (raw, address) = (request.cast(), address.as_ptr().cast());
        uv_getnameinfo(
            event_loop.raw(),
            raw,
            Some(on_named::<F>),
            address,
            NI_NAMEREQD as c_int,
        )
    })
}
