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

/// Bytes that the kernel holds back count as unsent, though the peer has room.
#[cfg(target_os = "linux")]
pub fn a_head_is_not_held_back_for_a_file_that_has_ended() {
    use std::io::Read;
    testkit::scenario::skip_under_valgrind(); // It does not know this `ioctl`.
    let (folder, event_loop) = (crate::system::Folder::new(), Loop::new().unwrap());
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let stream =
        TcpStream::connect(&event_loop, server.local_addr().unwrap(), |_, _, _| {}).unwrap();
    event_loop.run().unwrap();
    stream.set_nodelay(true).unwrap();
    let (mut peer, sender) = (server.accept().unwrap().0, stream.file_sender().unwrap());
    for (body, limit) in [("", 100), ("body", 100), ("body", 4), ("body", 0)] {
        std::fs::write(folder.join("file"), body).unwrap();
        let file = std::fs::File::open(folder.join("file")).unwrap();
        let sent = sender.try_send(b"head", &file, limit).unwrap();
        let (mut socket, mut unsent) = (0, 0);
        // SAFETY: the stream is open, and each call writes one `int`.
        unsafe {
            safe_uv::sys::uv_fileno(stream.as_raw().unwrap(), &mut socket);
            libc::ioctl(socket, libc::SIOCOUTQNSD, &mut unsent);
        }
        assert_eq!(unsent, 0, "{body:?}, up to {limit}");
        peer.read_exact(&mut vec![0; sent]).unwrap();
    }
}
