//! What `work.rs` needs, from `await-uv`.

#[path = "work.rs"]
pub mod work;

use std::net::SocketAddr;

use await_uv::fs::{self, File};
use await_uv::kind::Kind;
use await_uv::{
    Command, Signal, Stream, TcpListener, TcpStream, UdpSocket, UnixStream, interval, sleep, spawn,
    spawn_blocking, timeout, yield_now,
};

fn block_on(future: impl Future<Output = ()>) {
    await_uv::block_on(future).unwrap();
}

fn joined<T>(result: T) -> T {
    result
}

fn at(deadline: std::time::Instant) -> std::time::Instant {
    deadline
}

async fn listen(address: SocketAddr) -> TcpListener {
    TcpListener::bind(address).unwrap()
}

async fn accept(listener: &mut TcpListener) -> TcpStream {
    listener.accept().await.unwrap()
}

fn unix(socket: std::os::unix::net::UnixStream) -> UnixStream {
    UnixStream::open(socket).unwrap()
}

struct Link<S>(S);

fn link<S>(stream: S) -> Link<S> {
    Link(stream)
}

impl<K: Kind> Link<Stream<K>> {
    async fn receive(&mut self) -> usize {
        self.0.read().await.unwrap().map_or(0, |bytes| bytes.len())
    }

    async fn send(&mut self, bytes: &[u8]) {
        self.0.write(bytes).await.unwrap();
    }
}

async fn udp(address: SocketAddr) -> UdpSocket {
    UdpSocket::bind(address).unwrap()
}

async fn receive_datagram(socket: &UdpSocket, _room: &mut [u8]) -> usize {
    socket.recv_from().await.unwrap().0.len()
}

async fn lookup(host: &str) -> usize {
    await_uv::lookup_host(host, 80).await.unwrap().len()
}

async fn read_part(file: &mut File, room: &mut [u8]) -> usize {
    file.read(room.len()).await.unwrap().len()
}

async fn write_parts(mut file: File, part: &[u8], count: usize) {
    for _ in 0..count {
        file.write(part).await.unwrap();
    }
}

async fn count_names(folder: &str) -> usize {
    fs::read_dir(folder).await.unwrap().len()
}

async fn print_lines(line: &[u8], count: usize) {
    let mut output = await_uv::Stdout::new().unwrap();
    for _ in 0..count {
        output.write(line).await.unwrap();
    }
}

fn signal(number: i32) -> Signal {
    Signal::new(number).unwrap()
}
