//! Prints the name of an address: `dns_reverse IP`.

use std::cell::Cell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::io::{self, Write};
use std::mem::zeroed;
use std::net::{IpAddr, SocketAddr};
use std::process::ExitCode;
use std::{env, ptr};

use libuv_sys2::{
    NI_NAMEREQD, NI_NUMERICSERV, sockaddr_storage, uv_err_name_r, uv_getnameinfo, uv_getnameinfo_t,
    uv_ip4_addr, uv_ip6_addr, uv_loop_close, uv_loop_init, uv_loop_t, uv_run,
    uv_run_mode_UV_RUN_DEFAULT as UV_RUN_DEFAULT, uv_strerror_r,
};

type Outcome = Cell<Option<io::Result<String>>>;

fn main() -> ExitCode {
    let Some(ip) = ip_argument() else {
        let usage = "usage: dns_reverse IP, such as 127.0.0.1";
        let _ = writeln!(io::stderr(), "{usage}");
        return ExitCode::from(2);
    };
    let failure = match name_of(ip).map(|name| writeln!(io::stdout(), "{name}")) {
        Err(error) => format!("cannot name {ip}: {error}"),
        Ok(Err(error)) if error.kind() != io::ErrorKind::BrokenPipe => {
            format!("standard output: {error}")
        }
        Ok(_) => return ExitCode::SUCCESS,
    };
    let _ = writeln!(io::stderr(), "dns_reverse: {failure}");
    ExitCode::FAILURE
}

fn ip_argument() -> Option<IpAddr> {
    match &env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [ip] => ip.to_str()?.parse().ok(),
        _ => None,
    }
}

fn name_of(ip: IpAddr) -> io::Result<String> {
    let outcome = Outcome::new(None);
    // SAFETY: the loop is freed only once closed, and `outcome` outlives the run.
    unsafe {
        let event_loop = Box::into_raw(Box::new(zeroed::<uv_loop_t>()));
        if let Err(error) = check(uv_loop_init(event_loop)) {
            drop(Box::from_raw(event_loop));
            return Err(error);
        }
        let started = look_up(event_loop, ip, &outcome);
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
unsafe fn look_up(event_loop: *mut uv_loop_t, ip: IpAddr, outcome: &Outcome) -> io::Result<()> {
    let storage = to_sockaddr(SocketAddr::new(ip, 0))?;
    let address = (&raw const storage).cast();
    let flags = (NI_NAMEREQD | NI_NUMERICSERV) as c_int;
    // SAFETY: libuv copies the address. The request lives until `on_named`, or is
    // freed here when no callback will come.
    unsafe {
        let request = Box::into_raw(Box::new(zeroed::<uv_getnameinfo_t>()));
        (*request).data = ptr::from_ref(outcome).cast_mut().cast();
        let status = uv_getnameinfo(event_loop, request, Some(on_named), address, flags);
        if status < 0 {
            drop(Box::from_raw(request));
        }
        check(status)
    }
}
// ANCHOR_END: look_up

// ANCHOR: on_named
unsafe extern "C" fn on_named(
    request: *mut uv_getnameinfo_t,
    status: c_int,
    host: *const c_char,
    _service: *const c_char,
) {
    // SAFETY: `data` is the `Outcome`, and the box came from `look_up`. On success
    // `host` is a C string inside the request, so it is copied first.
    unsafe {
        let name = check(status).map(|()| CStr::from_ptr(host).to_string_lossy().into_owned());
        (*(*request).data.cast::<Outcome>()).set(Some(name));
        drop(Box::from_raw(request));
    }
}
// ANCHOR_END: on_named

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
