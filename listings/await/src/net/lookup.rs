//! From a name to its addresses, and back.

use std::io;
use std::net::{IpAddr, SocketAddr};

use crate::runtime::request::ask;

/// Finds the addresses of `host`, in the order in which to try them, each with the port `port`.
///
/// If you drop the future, the lookup goes on, and `block_on` waits for it if it has started.
///
/// ```
/// let found = await_uv::block_on(await_uv::lookup_host("localhost", 80))??;
/// assert!(found[0].ip().is_loopback());
/// # Ok::<(), std::io::Error>(())
/// ```
pub async fn lookup_host(host: &str, port: u16) -> io::Result<Vec<SocketAddr>> {
    ask(|event_loop, done| safe_uv::lookup_host(event_loop, host, port, done)).await
}

/// Like [`lookup_host`], for a TCP service that is given by name, such as `http`, or by number.
/// Without a host, it finds each family's loopback address.
///
/// ```
/// let found = await_uv::block_on(await_uv::lookup_service(None, "80"))??;
/// assert!(found[0].ip().is_loopback());
/// # Ok::<(), std::io::Error>(())
/// ```
pub async fn lookup_service(host: Option<&str>, service: &str) -> io::Result<Vec<SocketAddr>> {
    ask(|event_loop, done| safe_uv::lookup_service(event_loop, host, service, done)).await
}

/// Finds the name of `address`. An address that has none is an error.
///
/// Dropping the future is as for [`lookup_host`].
pub async fn lookup_addr(address: IpAddr) -> io::Result<String> {
    ask(|event_loop, done| safe_uv::lookup_addr(event_loop, address, done)).await
}
