use std::net::{self, SocketAddr};

use safe_uv::{Loop, UdpSocket};

use crate::support::{Log, caught, throw};

fn socket(event_loop: &Loop) -> (UdpSocket, SocketAddr) {
    let socket = UdpSocket::bind(event_loop, ([127, 0, 0, 1], 0).into()).unwrap();
    let address = socket.local_addr().unwrap();
    (socket, address)
}

/// Connected to itself, it keeps its port and refuses everyone else.
#[cfg(target_os = "linux")]
fn refusing() -> net::UdpSocket {
    let peer = net::UdpSocket::bind("127.0.0.1:0").unwrap();
    peer.connect(peer.local_addr().unwrap()).unwrap();
    peer
}

pub fn datagrams_arrive_whole_with_their_sender() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let ((near, from), (far, to)) = (socket(&event_loop), socket(&event_loop));
    let largest = if cfg!(target_os = "macos") {
        9000
    } else {
        65_507
    };
    for size in [0, largest, 1] {
        near.send_to(vec![7; size], to, |_, _, sent| sent.unwrap())
            .unwrap();
    }
    assert_eq!(near.queued_sends(), 3);
    let seen = log.clone();
    far.start_receiving(move |_, far, datagram| {
        let (bytes, sender) = datagram.unwrap();
        assert!(sender == from && bytes.iter().all(|byte| *byte == 7));
        seen.push(bytes.len());
        if bytes.len() == 1 {
            far.close();
        }
    })
    .unwrap();
    event_loop.run().unwrap();
    log.expect(&["0", &largest.to_string(), "1"]);
    assert!(near.try_send_to(&[0; 70_000], to).is_err());
    assert!(near.try_send(b"to nobody").is_err());
    assert!(UdpSocket::bind(&event_loop, from).is_err());
}

pub fn stopping_and_panicking_lose_no_datagram() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (socket, address) = socket(&event_loop);
    let peer = net::UdpSocket::bind("127.0.0.1:0").unwrap();
    (1..=3).for_each(|number| _ = peer.send_to(&[number], address).unwrap());
    let seen = log.clone();
    socket
        .start_receiving(move |_, socket, datagram| {
            seen.push(datagram.unwrap().0[0]);
            socket.stop_receiving();
            socket.resume_receiving().unwrap();
            socket.stop_receiving();
            throw("datagram");
        })
        .unwrap();
    for number in ["1", "2", "3"] {
        socket.stop_receiving();
        socket.resume_receiving().unwrap();
        assert_eq!(caught(|| event_loop.run()), "datagram");
        log.expect(&[number]);
    }
}

/// In raw libuv this aborts, whether the socket has never received or has stopped.
#[cfg(target_os = "linux")]
pub fn a_refusal_reaches_a_socket_that_only_sends() {
    fn send(socket: &UdpSocket, log: Log) {
        let done = move |_: &Loop, socket: &UdpSocket, sent: std::io::Result<()>| match sent {
            Ok(()) => send(socket, log),
            Err(error) => log.push(error.kind()),
        };
        socket.send(b"ping".to_vec(), done).unwrap();
    }
    for has_received in [false, true] {
        let (event_loop, log, peer) = (Loop::new().unwrap(), Log::default(), refusing());
        let (socket, _) = socket(&event_loop);
        socket.connect(peer.local_addr().unwrap()).unwrap();
        if has_received {
            socket.start_receiving(|_, _, _| unreachable!()).unwrap();
            socket.stop_receiving();
        }
        send(&socket, log.clone());
        event_loop.run().unwrap();
        log.expect(&["connection refused"]);
    }
}

#[cfg(target_os = "linux")]
pub fn receiving_goes_on_after_an_error() {
    let (event_loop, log, peer) = (Loop::new().unwrap(), Log::default(), refusing());
    let ((socket, address), seen) = (socket(&event_loop), log.clone());
    socket.connect(peer.local_addr().unwrap()).unwrap();
    socket.try_send(b"ping").unwrap();
    socket
        .start_receiving(move |_, socket, datagram| match datagram {
            Err(error) => {
                seen.push(error.kind());
                peer.send_to(b"late", address).unwrap();
            }
            Ok((bytes, _)) => {
                seen.push(bytes.escape_ascii());
                socket.close();
            }
        })
        .unwrap();
    event_loop.run().unwrap();
    log.expect(&["connection refused", "late"]);
}

pub fn a_send_reports_after_a_close_but_not_after_the_loops_drop() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let ((first, _), (second, address)) = (socket(&event_loop), socket(&event_loop));
    for seen in [log.clone(), log.clone()] {
        first
            .send_to(vec![1], address, move |_, _, _| seen.push("told"))
            .unwrap();
    }
    drop(first);
    event_loop.run().unwrap();
    log.expect(&["told", "told"]);

    let held = log.on_drop("dropped");
    let never = move |_: &Loop, _: &UdpSocket, _| unreachable!("{:p}", &held);
    second.send_to(vec![1], address, never).unwrap();
    drop(event_loop);
    log.expect(&["dropped"]);
    assert!(second.resume_receiving().is_err() && second.try_send_to(&[1], address).is_err());
}
