//! What `work.rs` needs, from Tokio on one thread. Each reader reuses a buffer.

#[path = "work.rs"]
pub mod work;

use std::net::SocketAddr;

use tokio::fs::{self, File};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream, UdpSocket, UnixStream};
use tokio::process::Command;
use tokio::signal::unix::{Signal, SignalKind};
use tokio::spawn;
use tokio::task::{JoinError, spawn_blocking, yield_now};
use tokio::time::{interval, sleep, timeout};

/// As a task, which Tokio wakes more cheaply than its main future.
fn block_on(future: impl Future<Output = ()> + Send + 'static) {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().build().unwrap();
    runtime.block_on(runtime.spawn(future)).unwrap();
}

fn joined<T>(result: Result<T, JoinError>) -> T {
    result.unwrap()
}

fn at(deadline: std::time::Instant) -> tokio::time::Instant {
    deadline.into()
}

async fn listen(address: SocketAddr) -> TcpListener {
    TcpListener::bind(address).await.unwrap()
}

async fn accept(listener: &mut TcpListener) -> TcpStream {
    listener.accept().await.unwrap().0
}

fn unix(socket: std::os::unix::net::UnixStream) -> UnixStream {
    socket.set_nonblocking(true).unwrap();
    UnixStream::from_std(socket).unwrap()
}

struct Link<S>(S, Vec<u8>);

fn link<S>(stream: S) -> Link<S> {
    Link(stream, Vec::with_capacity(96 * 1024))
}

impl<S: AsyncRead + AsyncWrite + Unpin> Link<S> {
    async fn receive(&mut self) -> usize {
        self.1.clear();
        self.0.read_buf(&mut self.1).await.unwrap()
    }

    async fn send(&mut self, bytes: &[u8]) {
        self.0.write_all(bytes).await.unwrap();
    }
}

async fn udp(address: SocketAddr) -> UdpSocket {
    UdpSocket::bind(address).await.unwrap()
}

async fn receive_datagram(socket: &UdpSocket, room: &mut [u8]) -> usize {
    socket.recv_from(room).await.unwrap().0
}

async fn lookup(host: &str) -> usize {
    tokio::net::lookup_host((host, 80)).await.unwrap().count()
}

async fn read_part(file: &mut File, room: &mut [u8]) -> usize {
    file.read(room).await.unwrap()
}

async fn write_parts(mut file: File, part: &[u8], count: usize) {
    for _ in 0..count {
        file.write_all(part).await.unwrap();
    }
    file.flush().await.unwrap();
}

async fn count_names(folder: &str) -> usize {
    let (mut entries, mut names) = (fs::read_dir(folder).await.unwrap(), Vec::new());
    while let Some(entry) = entries.next_entry().await.unwrap() {
        names.push(entry.file_name());
    }
    names.len()
}

async fn print_lines(line: &[u8], count: usize) {
    let mut output = tokio::io::stdout();
    for _ in 0..count {
        output.write_all(line).await.unwrap();
    }
    output.flush().await.unwrap();
}

fn signal(number: i32) -> Signal {
    tokio::signal::unix::signal(SignalKind::from_raw(number)).unwrap()
}
