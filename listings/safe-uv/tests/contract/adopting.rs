//! Sockets that come from std, and descriptors that are lent back.

use std::io::{self, ErrorKind};
use std::net;

use safe_uv::{Loop, TcpListener, TcpStream, UdpSocket, error_name};

use crate::support::Log;

pub fn a_listener_and_a_stream_from_std_talk() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let client = net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (client, seen) = (
        TcpStream::from_std(&event_loop, client).unwrap(),
        log.clone(),
    );
    let _listener = TcpListener::from_std(&event_loop, listener, |_, listener| {
        listener.accept().unwrap().try_write(b"hello").unwrap();
        listener.close();
    });
    let on_read = move |_: &Loop, client: &TcpStream, bytes: io::Result<&mut Vec<u8>>| {
        seen.push(bytes.unwrap().escape_ascii());
        client.close();
    };
    client.start_reading(on_read).unwrap();
    event_loop.run().unwrap();
    log.expect(&["hello"]);
}

pub fn a_udp_socket_keeps_its_port_to_itself_and_has_options() {
    let (event_loop, socket) = (
        Loop::new().unwrap(),
        net::UdpSocket::bind("127.0.0.1:0").unwrap(),
    );
    socket.set_ttl(7).unwrap();
    let socket = UdpSocket::from_std(&event_loop, socket).unwrap();
    // Windows lets a socket that asks share any port.
    #[cfg(unix)]
    assert!(UdpSocket::bind_reuse_address(&event_loop, socket.local_addr().unwrap()).is_err());
    assert_eq!(
        (socket.ttl().unwrap(), socket.multicast_ttl_v4().unwrap()),
        (7, 1)
    );
    socket.set_ttl(9).unwrap();
    socket.set_multicast_ttl_v4(3).unwrap();
    socket.set_multicast_loop_v4(false).unwrap();
    assert_eq!(
        (socket.ttl().unwrap(), socket.multicast_ttl_v4().unwrap()),
        (9, 3)
    );
    assert!(!socket.multicast_loop_v4().unwrap());
    socket.close();
    assert!(socket.set_ttl(9).is_err());
}

pub fn a_name_connects_or_gives_the_last_error() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let listener = net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let connect = |host| {
        let log = log.clone();
        TcpStream::connect_host(&event_loop, host, port, move |_, result| match result {
            Ok(stream) => log.push(stream.peer_addr().unwrap().ip()),
            Err(error) => log.push(error_name(&error).unwrap()),
        })
        .and_then(|()| event_loop.run())
    };
    connect("localhost").unwrap();
    drop(listener);
    connect("127.0.0.1").unwrap();
    log.expect(&["127.0.0.1", "ECONNREFUSED"]);
    assert_eq!(connect("").unwrap_err().kind(), ErrorKind::InvalidInput);
}

#[cfg(unix)]
pub fn a_borrowed_descriptor_outlives_a_close_and_reaches_no_other_socket() {
    use std::os::fd::AsFd;
    let address = |lent: std::os::fd::BorrowedFd| {
        net::TcpStream::from(lent.try_clone_to_owned()?).local_addr()
    };

    let (event_loop, any) = (Loop::new().unwrap(), ([127, 0, 0, 1], 0).into());
    let listener = TcpListener::bind(&event_loop, any, |_, _| {}).unwrap();
    let port = listener.local_addr().unwrap();
    let (udp, unlent) = (
        UdpSocket::bind(&event_loop, any).unwrap(),
        UdpSocket::bind(&event_loop, any).unwrap(),
    );
    let server = net::TcpListener::bind(any).unwrap();
    let stream = net::TcpStream::connect(server.local_addr().unwrap()).unwrap();
    let stream = TcpStream::from_std(&event_loop, stream).unwrap();
    let lent = [listener.as_fd(), udp.as_fd(), stream.as_fd()];
    assert_eq!(address(lent[0]).unwrap(), port);
    assert!(lent.iter().all(|&lent| address(lent).is_ok()));

    drop(event_loop);
    assert_eq!(io::read_to_string(server.accept().unwrap().0).unwrap(), "");
    net::TcpListener::bind(port).expect("the port is free");
    let _reusing_numbers = [(); 16].map(|()| net::UdpSocket::bind(any).unwrap());
    for lent in lent {
        assert!(lent.try_clone_to_owned().is_ok() && address(lent).is_err());
    }
    assert!(address(unlent.as_fd()).is_err());
}

#[cfg(unix)]
pub fn a_unix_listener_leaves_a_file_that_it_did_not_make() {
    let (event_loop, folder) = (Loop::new().unwrap(), crate::system::Folder::new());
    let path = folder.join("socket");
    let listener = std::os::unix::net::UnixListener::bind(&path).unwrap();
    let listener = safe_uv::UnixListener::from_std(&event_loop, listener, |_, _| {}).unwrap();
    let client = std::os::unix::net::UnixStream::connect(&path).unwrap();
    let client = safe_uv::UnixStream::from_std(&event_loop, client).unwrap();
    assert_eq!(listener.local_addr().unwrap().as_pathname(), Some(&*path));
    assert_eq!(client.peer_addr().unwrap().as_pathname(), Some(&*path));
    drop(event_loop);
    assert!(path.exists());

    let file = std::os::fd::OwnedFd::from(std::fs::File::create(folder.join("file")).unwrap());
    assert!(TcpStream::from_std(&Loop::new().unwrap(), file.into()).is_err());
}
