//! Prints the addresses of a host: `dns_lookup HOST [SERVICE]`.

use std::cell::Cell;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{SocketAddr, SocketAddrV6};
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    AF_INET, AF_INET6, AF_UNSPEC, SOCK_STREAM, addrinfo, sockaddr, sockaddr_in, sockaddr_in6,
    uv_err_name_r, uv_freeaddrinfo, uv_getaddrinfo, uv_getaddrinfo_t, uv_loop_close, uv_loop_init,
    uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror_r,
};

type Outcome = Cell<Option<io::Result<Vec<SocketAddr>>>>;

fn main() -> ExitCode {
    let Some((host, service)) = arguments() else {
        let usage = "usage: dns_lookup HOST [SERVICE], such as localhost 80";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let print = |found: Vec<SocketAddr>| {
        found.iter().try_for_each(|address| match service {
            Some(_) => writeln!(io::stdout(), "{address}"),
            None => writeln!(io::stdout(), "{}", address.ip()),
        })
    };
    let failure = match resolve(&host, service.as_deref()).map(print) {
        Err(error) => format!("cannot resolve {host:?}: {error}"),
        Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(_) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_lookup: {failure}");
    ExitCode::FAILURE
}

fn arguments() -> Option<(CString, Option<CString>)> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [host] => Some((parse_host(host)?, None)),
        [host, service] => Some((parse_host(host)?, Some(parse_service(service)?))),
        _ => None,
    }
}

/// A host as `uv_getaddrinfo` wants it: without the brackets of `[::1]`.
fn parse_host(host: &OsStr) -> Option<CString> {
    let host = host.to_str().filter(|text| !text.starts_with('-'))?;
    let bare = host
        .strip_prefix('[')
        .and_then(|host| host.strip_suffix(']'));
    CString::new(bare.unwrap_or(host)).ok()
}

/// A service's name, or a port. The C library may wrap a port above 65535.
fn parse_service(service: &OsStr) -> Option<CString> {
    let service = service.to_str().filter(|text| !text.starts_with('-'))?;
    if !service.contains(char::is_alphabetic) {
        service.parse::<u16>().ok()?;
    }
    CString::new(service).ok()
}

fn resolve(host: &CStr, service: Option<&CStr>) -> io::Result<Vec<SocketAddr>> {
    let outcome = Outcome::new(None);
    // SAFETY: the loop is freed only once closed, and `outcome` outlives the run.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let started = look_up(event_loop, host, service, &outcome);
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started?;
    }
    outcome.take().expect("the loop waits for the callback")
}

// ANCHOR: look_up
/// # Safety
/// The loop is initialised, and `outcome` lives until the callback has run.
unsafe fn look_up(
    event_loop: *mut uv_loop_t,
    host: &CStr,
    service: Option<&CStr>,
    outcome: &Outcome,
) -> io::Result<()> {
    let (host, service) = (host.as_ptr(), service.map_or(ptr::null(), CStr::as_ptr));
    // SAFETY: libuv copies the strings and the hints. The request lives until
    // `on_resolved`, or is freed here when no callback will come.
    unsafe {
        let mut hints = zeroed::<addrinfo>();
        hints.ai_family = AF_UNSPEC as c_int;
        hints.ai_socktype = SOCK_STREAM as c_int;
        let request = Box::into_raw(Box::new(zeroed::<uv_getaddrinfo_t>()));
        (*request).data = ptr::from_ref(outcome).cast_mut().cast();
        let status = uv_getaddrinfo(
            event_loop,
            request,
            Some(on_resolved),
            host,
            service,
            &hints,
        );
        if status < 0 {
            drop(Box::from_raw(request));
        }
        check(status)
    }
}
// ANCHOR_END: look_up

// ANCHOR: on_resolved
unsafe extern "C" fn on_resolved(
    request: *mut uv_getaddrinfo_t,
    status: c_int,
    list: *mut addrinfo,
) {
    // SAFETY: `data` is the `Outcome`, and the box came from `look_up`. The list
    // is ours to free, and is null after an error.
    unsafe {
        let outcome = &*(*request).data.cast::<Outcome>();
        outcome.set(Some(check(status).map(|()| addresses(list))));
        uv_freeaddrinfo(list);
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: on_resolved

// ANCHOR: addresses
/// Copies the addresses out of a lookup's list, in order.
///
/// # Safety
/// `entry` is null, or a list from `uv_getaddrinfo` that has not been freed.
unsafe fn addresses(mut entry: *const addrinfo) -> Vec<SocketAddr> {
    let mut found = Vec::new();
    while !entry.is_null() {
        // SAFETY: each entry holds an address, and a pointer to the next or null.
        unsafe {
            found.extend(from_sockaddr((*entry).ai_addr));
            entry = (*entry).ai_next;
        }
    }
    found
}
// ANCHOR_END: addresses

// ANCHOR: from_sockaddr
/// Copies an IPv4 or IPv6 address into Rust's type.
///
/// # Safety
/// `name` points to a whole address of the family that it states.
unsafe fn from_sockaddr(name: *const sockaddr) -> Option<SocketAddr> {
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
// ANCHOR_END: from_sockaddr

/// Turns one of libuv's negative codes into an error.
fn uv_error(code: c_int) -> io::Error {
    let (mut name, mut text) = ([0; 32], [0; 128]);
    // SAFETY: libuv writes a C string of at most the given length into each.
    unsafe {
        let name = CStr::from_ptr(uv_err_name_r(code, name.as_mut_ptr(), name.len()));
        let text = CStr::from_ptr(uv_strerror_r(code, text.as_mut_ptr(), text.len()));
        io::Error::new(kind_of(&name.to_string_lossy()), text.to_string_lossy())
    }
}

fn check(status: c_int) -> io::Result<()> {
    match status {
        0.. => Ok(()),
        code => Err(uv_error(code)),
    }
}

/// An error's number differs between systems, but its name does not.
#[rustfmt::skip]
fn kind_of(name: &str) -> io::ErrorKind {
    use io::ErrorKind as K;
    match name {
        "ENOENT" => K::NotFound, "EEXIST" => K::AlreadyExists, "EINVAL" => K::InvalidInput,
        "EACCES" | "EPERM" => K::PermissionDenied, "ETXTBSY" => K::ExecutableFileBusy,
        "EISDIR" => K::IsADirectory, "ENOTDIR" => K::NotADirectory, "ENOSPC" => K::StorageFull,
        "EAGAIN" => K::WouldBlock, "EINTR" => K::Interrupted, "EBUSY" => K::ResourceBusy,
        "EPIPE" => K::BrokenPipe, "ENOTCONN" => K::NotConnected, "ETIMEDOUT" => K::TimedOut,
        "ECONNREFUSED" => K::ConnectionRefused, "ECONNRESET" => K::ConnectionReset,
        "ECONNABORTED" => K::ConnectionAborted, "EADDRINUSE" => K::AddrInUse,
        "EADDRNOTAVAIL" => K::AddrNotAvailable, _ => K::Other,
    }
}
