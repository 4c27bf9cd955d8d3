//! `FileSender`, with blocking sockets from std as its peers.

use std::fs::{self, File};
use std::io::{Read, Seek};
use std::{env, net, thread};

use safe_uv::{Loop, TcpStream};

use crate::tcp::ANY_PORT;

fn connected(event_loop: &Loop) -> (TcpStream, net::TcpStream) {
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    let stream = TcpStream::connect(event_loop, address, |_, _, result| result.unwrap()).unwrap();
    event_loop.run().unwrap();
    (stream, listener.accept().unwrap().0)
}

fn large_file() -> File {
    File::open(env::current_exe().unwrap()).unwrap()
}

pub fn a_full_socket_holds_no_thread_and_the_count_is_what_arrives() {
    let event_loop = Loop::new().unwrap();
    let (stream, mut peer) = connected(&event_loop);
    let sender = stream.file_sender().unwrap();
    let job = thread::spawn(move || {
        let mut file = large_file();
        let mut total = sender.try_send(b"head", &file, 1000).unwrap();
        assert_eq!(total, if cfg!(target_os = "linux") { 1004 } else { 0 });
        while let sent @ 1.. = sender.try_send(&[], &file, usize::MAX).unwrap() {
            total += sent;
        }
        let position = file.stream_position().unwrap();
        assert_eq!(position, total.saturating_sub(4) as u64);
        assert!(position < file.metadata().unwrap().len());
        total
    });
    let total = job.join().unwrap();
    drop(stream);
    let mut received = Vec::new();
    peer.read_to_end(&mut received).unwrap();
    let content = fs::read(env::current_exe().unwrap()).unwrap();
    assert!(received == [b"head", &content[..total]].concat()[..total]);
}

pub fn a_sender_neither_keeps_its_socket_nor_reaches_the_next_one() {
    for drops_the_loop in [false, true] {
        let (first, second) = (Loop::new().unwrap(), Loop::new().unwrap());
        let (stream, mut peer) = connected(&first);
        let senders = [(); 2].map(|()| stream.file_sender().unwrap());
        match drops_the_loop {
            true => drop(first),
            false => stream.close(),
        }
        assert_eq!(peer.read(&mut [0]).unwrap(), 0);
        assert!(stream.file_sender().is_err());

        // One of these takes the closed socket's number.
        let _others = connected(&second);
        for sender in senders {
            assert!(sender.try_send(b"stray", &large_file(), 1).is_err());
        }
    }
}

/// A send would take the socket's error, and libuv would then report a refused connect as made.
pub fn a_stream_that_is_connecting_has_no_sender() {
    let event_loop = Loop::new().unwrap();
    let listener = net::TcpListener::bind(ANY_PORT).unwrap();
    let address = listener.local_addr().unwrap();
    let stream = TcpStream::connect(&event_loop, address, |_, stream, _| {
        stream.file_sender().unwrap();
    });
    let stream = stream.unwrap();
    let error = stream.file_sender().unwrap_err();
    assert_eq!(error.kind(), std::io::ErrorKind::NotConnected);
    event_loop.run().unwrap();
}
