use std::net::{Ipv4Addr, SocketAddr, UdpSocket};

use testkit::server::{Server, conventions};
use testkit::{Run, command, time_limit, uninterrupted};

const SERVER: &str = env!("CARGO_BIN_EXE_udp_echo_server");

testkit::inherited_tests!(SERVER);

// The other conventions are tested over TCP, so they have counterparts below.
#[test]
fn it_follows_the_conventions_for_usage_and_sigint() {
    conventions::a_bad_address_is_wrong_usage(&[SERVER]);
    conventions::an_extra_argument_is_wrong_usage(&[SERVER]);
    #[cfg(unix)]
    conventions::sigint_ends_it_cleanly(&[SERVER]);
}

fn client(server: &Server) -> UdpSocket {
    let socket = UdpSocket::bind(SocketAddr::new(server.address.ip(), 0)).unwrap();
    socket.connect(server.address).unwrap();
    socket.set_read_timeout(Some(time_limit())).unwrap();
    socket
}

fn receive(socket: &UdpSocket) -> Vec<u8> {
    let mut buffer = vec![0; 70_000];
    let count = uninterrupted(|| socket.recv(&mut buffer)).unwrap();
    buffer[..count].to_vec()
}

fn assert_echoes(server: &Server, sizes: &[usize]) {
    let socket = client(server);
    for &size in sizes {
        let message: Vec<u8> = (0..size).map(|index| (index % 251) as u8).collect();
        socket.send(&message).unwrap();
        assert!(receive(&socket) == message, "{size} bytes");
    }
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS limits the size of a datagram")]
fn it_echoes_empty_and_largest_datagrams_once_each() {
    let server = Server::start(&mut command(SERVER));
    assert_eq!(server.address.ip(), Ipv4Addr::LOCALHOST);
    assert_echoes(&server, &[1, 0, 65_507, 0, 2]);
    let refused = client(&server).send(&[0; 65_508]).unwrap_err();
    const WSAEMSGSIZE: i32 = 10040;
    let too_long = if cfg!(windows) {
        WSAEMSGSIZE
    } else {
        libc::EMSGSIZE
    };
    assert_eq!(refused.raw_os_error(), Some(too_long));
    server.stop();
}

#[test]
#[cfg_attr(target_os = "macos", ignore = "macOS limits the size of a datagram")]
fn it_serves_ipv6_or_says_that_it_cannot() {
    let mut command = command(SERVER);
    command.arg("[::1]:0");
    if UdpSocket::bind("[::1]:0").is_err() {
        assert!(command.run().failure(1).contains("[::1]:0"));
        return;
    }
    let server = Server::start(&mut command);
    assert_echoes(&server, &[0, 65_527]);
    server.stop();
}

#[test]
fn each_sender_in_a_burst_gets_its_own_bytes() {
    let server = Server::start(&mut command(SERVER));
    let clients: Vec<_> = (0..100).map(|_| client(&server)).collect();
    #[cfg(unix)]
    server.process.signal(libc::SIGSTOP);
    // Connected to itself, it keeps its port and refuses the reply.
    let deaf = client(&server);
    deaf.send(b"unwanted").unwrap();
    deaf.connect(deaf.local_addr().unwrap()).unwrap();
    for (number, socket) in clients.iter().enumerate() {
        socket.send(number.to_string().as_bytes()).unwrap();
    }
    #[cfg(unix)]
    server.process.signal(libc::SIGCONT);
    for (number, socket) in clients.iter().enumerate() {
        assert_eq!(receive(socket), number.to_string().as_bytes());
    }
    server.stop();
}

#[test]
fn an_address_in_use_is_reported() {
    let occupant = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = occupant.local_addr().unwrap().to_string();
    let message = command(SERVER).arg(&address).run().failure(1);
    assert!(
        message
            .to_lowercase()
            .contains(&format!("{address}: address already in use")),
        "{message}"
    );
}
