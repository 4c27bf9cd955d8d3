//! Pipes and Unix sockets.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::unix::net;
use std::rc::Rc;
use std::{env, process};

use safe_uv::{Loop, Pipe, UnixListener, UnixStream};

use crate::support::{Log, holding};

fn log_reads(pipe: &Pipe, log: &Log) {
    let log = log.clone();
    let started = pipe.start_reading(move |_, _, bytes| log.push(bytes.unwrap().escape_ascii()));
    started.unwrap();
}

pub fn refuse_a_file() {
    let event_loop = Loop::new().unwrap();
    for path in [env::current_exe().unwrap(), "/dev/null".into(), "/".into()] {
        let error = Pipe::open(&event_loop, File::open(path).unwrap());
        assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidInput);
    }
}

pub fn end_once_though_the_end_comes_without_a_read() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let (reader, mut writer) = io::pipe().unwrap();
    writer.write_all(b"last").unwrap();
    drop(writer);
    let pipe = Pipe::open(&event_loop, reader).unwrap();
    assert!(pipe.write(vec![1], |_, _, _| unreachable!()).is_err());
    log_reads(&pipe, &log);
    event_loop.run().unwrap();
    log.expect(&["last", ""]);
}

/// The second socket waits only to write, so its event says "hung up" and not "readable".
pub fn lose_no_bytes_to_a_hang_up_seen_before_reading_starts() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    let [(first, mut first_peer), (second, mut second_peer)] = [(); 2].map(|()| {
        let (near, far) = net::UnixStream::pair().unwrap();
        (Rc::new(Pipe::open(&event_loop, near).unwrap()), far)
    });
    let (other, shared) = (Rc::clone(&second), log.clone());
    let started = first.start_reading(move |_, first, _| {
        first.close();
        log_reads(&other, &shared);
    });
    started.unwrap();
    second.write(vec![0; 4 << 20], |_, _, _| {}).unwrap();
    first_peer.write_all(b"go").unwrap();
    second_peer.write_all(b"reply").unwrap();
    second_peer.shutdown(std::net::Shutdown::Both).unwrap();
    event_loop.run().unwrap();
    log.expect(&["reply", ""]);
}

pub fn connect_through_a_listener_that_removes_its_file() {
    let (event_loop, log) = (Loop::new().unwrap(), Log::default());
    env::set_current_dir(env::temp_dir()).unwrap();
    let name = format!("safe-uv-test-{}", process::id());
    let listener = UnixListener::bind(&event_loop, &name, |_, listener| {
        assert_eq!(listener.accept().unwrap().try_write(b"hello").unwrap(), 5);
        assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
        listener.close();
    });
    let refused = |path: &str| {
        UnixListener::bind(&event_loop, path, holding(()))
            .unwrap_err()
            .kind()
    };
    assert_eq!(refused(&name), ErrorKind::AddrInUse);
    assert_eq!(refused("no such directory/socket"), ErrorKind::NotFound);
    assert_eq!(refused(&"x".repeat(300)), ErrorKind::InvalidInput);

    let client = UnixStream::connect(&event_loop, &name, |_, _, result| result.unwrap()).unwrap();
    log_reads(&client, &log);
    env::set_current_dir("/").unwrap();
    event_loop.run().unwrap();
    log.expect(&["hello", ""]);
    assert!(listener.unwrap().accept().is_err());

    let shared = log.clone();
    let path = env::temp_dir().join(name);
    let late = UnixStream::connect(&event_loop, path, move |_, _, result| {
        shared.push(format!("{:?}", result.unwrap_err().kind()));
    });
    event_loop.run().unwrap();
    log.expect(&["NotFound"]);
    assert!(late.unwrap().is_closed());
}

pub fn have_a_listener_that_spares_its_successors_file() {
    let (folder, event_loop) = (crate::system::Folder::new(), Loop::new().unwrap());
    let path = folder.join("socket");
    let bind = || safe_uv::UnixListener::bind(&event_loop, &path, |_, _| {}).unwrap();
    let old = bind();
    std::fs::remove_file(&path).unwrap();
    let new = bind();
    drop(old);
    assert!(path.exists());
    drop(new);
    assert!(!path.exists());
}

/// The pages are never touched, so they cost nothing, except under valgrind.
pub fn refuse_a_write_that_libuv_would_cut_short() {
    testkit::scenario::skip_under_valgrind();
    let event_loop = Loop::new().unwrap();
    let (_reader, writer) = std::io::pipe().unwrap();
    let pipe = Pipe::open(&event_loop, writer).unwrap();
    let refused = pipe.write(vec![0; (1 << 32) + 1000], |_, _, _| unreachable!());
    assert_eq!(
        refused.unwrap_err().kind(),
        std::io::ErrorKind::InvalidInput
    );
    assert_eq!(pipe.queued_bytes(), 0);
}

/// A connection's two ends.
fn connection(event_loop: &Loop) -> (safe_uv::TcpStream, std::net::TcpStream) {
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let address = server.local_addr().unwrap();
    let ours = safe_uv::TcpStream::connect(event_loop, address, |_, _, done| done.unwrap());
    event_loop.run().unwrap();
    (ours.unwrap(), server.accept().unwrap().0)
}

pub fn carry_connections_only_if_opened_for_that() {
    let event_loop = Loop::new().unwrap();
    let [refused, first, second] = [(); 3].map(|()| connection(&event_loop));
    let plain = Pipe::open(&event_loop, net::UnixStream::pair().unwrap().0).unwrap();
    let error = plain.send_connection(refused.0, |_, _, _| unreachable!());
    assert_eq!(error.unwrap_err().kind(), ErrorKind::InvalidInput);

    let ends = <[_; 2]>::from(net::UnixStream::pair().unwrap());
    let [sender, receiver] = ends.map(|end| Pipe::open_ipc(&event_loop, end).unwrap());
    let sent = sender.send_connection(first.0, |_, _, sent| sent.unwrap());
    sent.and(sender.send_connection(second.0, |_, sender, _| sender.close()))
        .unwrap();
    let reading = receiver.start_reading(|_, receiver, _| {
        while let Some(connection) = receiver.take_connection().unwrap() {
            connection.try_write(b"hello").unwrap();
        }
    });
    reading.and(event_loop.run()).unwrap();
    let heard = [refused.1, first.1, second.1].map(|peer| io::read_to_string(peer).unwrap());
    assert_eq!(heard, ["", "hello", "hello"]);
}

pub fn close_the_connections_that_are_on_their_way_when_the_loop_goes() {
    let event_loop = Loop::new().unwrap();
    let (ours, peer) = connection(&event_loop);
    let (near, _far) = net::UnixStream::pair().unwrap();
    let sender = Pipe::open_ipc(&event_loop, near).unwrap();
    sender.write(vec![0; 8 << 20], |_, _, _| {}).unwrap();
    let queued = sender.send_connection(ours, |_, _, _| unreachable!());
    queued.unwrap();
    drop(event_loop);
    assert_eq!(io::read_to_string(peer).unwrap(), "");
}
