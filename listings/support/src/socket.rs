//! Sockets from std, for a demonstration that plays both ends.

use std::net::{TcpListener, TcpStream};

use libuv_sys2::uv_os_sock_t;

/// The two ends of one connection.
pub fn connected_pair() -> (TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let peer = TcpStream::connect(listener.local_addr().expect("its address"));
    let peer = peer.expect("a connection");
    (listener.accept().expect("that connection").0, peer)
}

/// Gives up a socket, in the form that `uv_tcp_open` takes.
pub fn into_raw(socket: TcpStream) -> uv_os_sock_t {
    #[cfg(unix)]
    return std::os::fd::IntoRawFd::into_raw_fd(socket);
    #[cfg(windows)]
    return std::os::windows::io::IntoRawSocket::into_raw_socket(socket) as _;
}
