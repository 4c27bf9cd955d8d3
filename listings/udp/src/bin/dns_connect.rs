//! Connects to the first address of a host that accepts: `dns_connect [HOST] SERVICE`.
//!
//! Without a host it tries the loopback addresses. Each address gets 2 s, or `TIMEOUT_MS`.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::{CStr, CString, OsStr, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{SocketAddr, SocketAddrV6};
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    AF_INET, AF_INET6, AF_UNSPEC, SOCK_STREAM, addrinfo, sockaddr, sockaddr_in, sockaddr_in6,
    sockaddr_storage, uv_close, uv_connect_t, uv_err_name_r,
    uv_errno_t_UV_ECANCELED as UV_ECANCELED, uv_errno_t_UV_ETIMEDOUT as UV_ETIMEDOUT,
    uv_freeaddrinfo, uv_getaddrinfo, uv_getaddrinfo_t, uv_handle_t, uv_ip4_addr, uv_ip6_addr,
    uv_loop_close, uv_loop_init, uv_loop_t, uv_run, uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT,
    uv_strerror_r, uv_tcp_connect, uv_tcp_init, uv_tcp_t, uv_timer_init, uv_timer_start,
    uv_timer_stop, uv_timer_t,
};

// ANCHOR: dialer
/// The loop's `data` points to this.
struct Dialer {
    /// The addresses that have not failed. The front one is being tried.
    addresses: RefCell<VecDeque<SocketAddr>>,
    /// Its `data` points to the socket of the current attempt.
    timer: *mut uv_timer_t,
    timeout_ms: u64,
    outcome: Cell<Option<io::Result<SocketAddr>>>,
}
// ANCHOR_END: dialer

fn main() -> ExitCode {
    let (Some((host, service)), Some(timeout_ms)) = (arguments(), timeout_ms()) else {
        let usage = "usage: [TIMEOUT_MS=2000] dns_connect [HOST] SERVICE, such as localhost 80";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let print = |address| writeln!(io::stdout(), "connected to {address}");
    let target = host
        .as_deref()
        .map_or("loopback".into(), CStr::to_string_lossy);
    let failure = match dial(host.as_deref(), &service, timeout_ms).map(print) {
        Err(error) => format!("cannot connect to {}: {error}", target.escape_debug()),
        Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(_) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_connect: {failure}");
    ExitCode::FAILURE
}

fn arguments() -> Option<(Option<CString>, CString)> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [service] => Some((None, parse_service(service)?)),
        [host, service] => Some((Some(parse_host(host)?), parse_service(service)?)),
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

fn timeout_ms() -> Option<u64> {
    match env::var_os("TIMEOUT_MS") {
        None => Some(2000),
        Some(text) => text.to_str()?.parse().ok().filter(|&ms| ms > 0),
    }
}

fn dial(host: Option<&CStr>, service: &CStr, timeout_ms: u64) -> io::Result<SocketAddr> {
    // SAFETY: the timer is freed by its close callback, and the loop once it is
    // closed. Every callback runs inside `uv_run`, while `dialer` is alive.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let dialer = Dialer {
            addresses: RefCell::default(),
            timer: Box::into_raw(Box::new(zeroed())),
            timeout_ms,
            outcome: Cell::new(None),
        };
        (*event_loop).data = ptr::from_ref(&dialer).cast_mut().cast();
        assert_eq!(uv_timer_init(event_loop, dialer.timer), 0);
        let started = look_up(event_loop, host, service);
        uv_run(event_loop, UV_RUN_DEFAULT);

        uv_close(dialer.timer.cast(), Some(on_timer_close));
        uv_run(event_loop, UV_RUN_DEFAULT);
        assert_eq!(uv_loop_close(event_loop), 0);
        drop(Box::from_raw(event_loop));
        started?;
        dialer
            .outcome
            .take()
            .unwrap_or_else(|| Err(io::Error::other("every address failed")))
    }
}

/// # Safety
/// The loop is initialised, and its `data` points to a `Dialer`.
unsafe fn look_up(
    event_loop: *mut uv_loop_t,
    host: Option<&CStr>,
    service: &CStr,
) -> io::Result<()> {
    let (host, service) = (host.map_or(ptr::null(), CStr::as_ptr), service.as_ptr());
    // SAFETY: libuv copies the strings and the hints. The request lives until
    // `on_resolved`, or is freed here when no callback will come.
    unsafe {
        let mut hints = zeroed::<addrinfo>();
        hints.ai_family = AF_UNSPEC as c_int;
        hints.ai_socktype = SOCK_STREAM as c_int;
        let request = Box::into_raw(Box::new(zeroed::<uv_getaddrinfo_t>()));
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

unsafe extern "C" fn on_resolved(
    request: *mut uv_getaddrinfo_t,
    status: c_int,
    list: *mut addrinfo,
) {
    // SAFETY: the `Dialer` outlives the loop, and the box came from `look_up`. The
    // list is ours to free, and is null after an error.
    unsafe {
        let event_loop = (*request).loop_;
        let dialer = &*(*event_loop).data.cast::<Dialer>();
        dialer.addresses.replace(addresses(list).into());
        uv_freeaddrinfo(list);
        drop(Box::from_raw(request));
        match check(status) {
            Ok(()) => try_next(event_loop, dialer),
            Err(error) => dialer.outcome.set(Some(Err(error))),
        }
    }
}

// ANCHOR: try_next
/// Starts an attempt on a new socket, if an address is left.
///
/// # Safety
/// The loop's `data` points to `dialer`, and no attempt is under way.
unsafe fn try_next(event_loop: *mut uv_loop_t, dialer: &Dialer) {
    let Some(address) = dialer.addresses.borrow().front().copied() else {
        return;
    };
    // SAFETY: the socket stays at its heap address until `on_socket_close`, and
    // the timer is open for as long as there are attempts.
    unsafe {
        let socket = Box::into_raw(Box::new(zeroed::<uv_tcp_t>()));
        assert_eq!(uv_tcp_init(event_loop, socket), 0);
        if let Err(error) = connect(socket, address) {
            give_up(dialer, &error);
            return uv_close(socket.cast(), Some(on_socket_close));
        }
        (*dialer.timer).data = socket.cast();
        let status = uv_timer_start(dialer.timer, Some(on_timeout), dialer.timeout_ms, 0);
        assert_eq!(status, 0);
    }
}
// ANCHOR_END: try_next

/// # Safety
/// `socket` is initialised and not closing.
unsafe fn connect(socket: *mut uv_tcp_t, address: SocketAddr) -> io::Result<()> {
    let storage = to_sockaddr(address)?;
    // SAFETY: the kernel copies the address. The request lives until `on_connect`,
    // or is freed here when no callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_connect_t>()));
        let name = (&raw const storage).cast();
        let status = uv_tcp_connect(request, socket, name, Some(on_connect));
        if status < 0 {
            drop(Box::from_raw(request));
        }
        check(status)
    }
}

/// Says why the current address failed, and takes it off the list.
fn give_up(dialer: &Dialer, error: &io::Error) {
    if let Some(address) = dialer.addresses.borrow_mut().pop_front() {
        let _ = writeln!(io::stderr(), "dns_connect: {address}: {error}");
    }
}

// ANCHOR: on_connect
unsafe extern "C" fn on_timeout(timer: *mut uv_timer_t) {
    // SAFETY: `on_connect` stops this timer, so the socket is still open.
    unsafe { uv_close((*timer).data.cast(), Some(on_socket_close)) };
}

unsafe extern "C" fn on_connect(request: *mut uv_connect_t, status: c_int) {
    // SAFETY: the box came from `connect`, and the `Dialer` outlives the loop.
    // The socket is closing already only if the status is `UV_ECANCELED`.
    unsafe {
        let socket = (*request).handle;
        drop(Box::from_raw(request));
        let dialer = &*(*(*socket).loop_).data.cast::<Dialer>();
        uv_timer_stop(dialer.timer);
        match status {
            UV_ECANCELED => return give_up(dialer, &uv_error(UV_ETIMEDOUT)),
            ..0 => give_up(dialer, &uv_error(status)),
            _ => {
                // Connected. To use the socket, start reading here and return.
                let address = dialer.addresses.take().pop_front();
                dialer.outcome.set(address.map(Ok));
            }
        }
        uv_close(socket.cast(), Some(on_socket_close));
    }
}
// ANCHOR_END: on_connect

// ANCHOR: on_socket_close
unsafe extern "C" fn on_socket_close(handle: *mut uv_handle_t) {
    // SAFETY: the box came from `try_next`, and this is its attempt's last
    // callback. The `Dialer` outlives the loop.
    unsafe {
        let event_loop = (*handle).loop_;
        drop(Box::from_raw(handle.cast::<uv_tcp_t>()));
        try_next(event_loop, &*(*event_loop).data.cast::<Dialer>());
    }
}
// ANCHOR_END: on_socket_close

unsafe extern "C" fn on_timer_close(handle: *mut uv_handle_t) {
    // SAFETY: it came from `Box::into_raw`, and libuv is done with it.
    drop(unsafe { Box::from_raw(handle.cast::<uv_timer_t>()) });
}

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

fn to_sockaddr(address: SocketAddr) -> io::Result<sockaddr_storage> {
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
