//! Datagrams.

use std::io;
use std::net::SocketAddr;

use futures_util::lock::Mutex;
use safe_uv::Loop;

use crate::runtime::budget;
use crate::runtime::mailbox::Mailbox;
use crate::runtime::request::{self, Answer};
use crate::with_loop;

/// A UDP socket. Tasks may share it through an `Rc`. Dropping it closes it.
///
/// ```
/// use await_uv::{UdpSocket, block_on};
///
/// let (bytes, _sender) = block_on(async {
///     let socket = UdpSocket::bind(([127, 0, 0, 1], 0).into())?;
///     socket.send_to(b"ping", socket.local_addr()?).await?;
///     socket.recv_from().await
/// })??;
/// assert_eq!(bytes, b"ping");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct UdpSocket {
    socket: safe_uv::UdpSocket,
    /// A mailbox has room for one waker, so its users take turns.
    inbox: Mutex<Answer<(Vec<u8>, SocketAddr)>>,
    /// The one send that libuv may hold.
    queued: Mutex<Option<Answer<()>>>,
}

impl UdpSocket {
    /// Makes a socket that is bound to `address`.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = with_loop(|event_loop| safe_uv::UdpSocket::bind(event_loop, address))?;
        let (outbox, inbox) = Mailbox::pair();
        socket.start_receiving(move |_, socket, datagram| {
            outbox.deliver(datagram.map(|(bytes, sender)| (bytes.to_vec(), sender)));
            if outbox.0.is_full() {
                socket.stop_receiving();
            }
        })?;
        Ok(Self {
            socket,
            inbox: Mutex::new(inbox),
            queued: Mutex::new(None),
        })
    }

    /// Chooses the only peer, as [`safe_uv::UdpSocket::connect`] does.
    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.socket.connect(peer)
    }

    /// Waits for a whole datagram, and says who sent it. The socket still works after an error.
    ///
    /// Dropping the future loses nothing: the next call gets what this one would have.
    pub async fn recv_from(&self) -> io::Result<(Vec<u8>, SocketAddr)> {
        budget::spend().await;
        let inbox = self.inbox.lock().await;
        if !inbox.is_full() {
            self.socket.resume_receiving()?;
        }
        inbox.take().await?
    }

    /// Waits until the kernel has a datagram for `peer`.
    ///
    /// If you drop the future, the datagram is sent whole or not at all, and its error is lost.
    pub async fn send_to(&self, bytes: &[u8], peer: SocketAddr) -> io::Result<()> {
        self.transmit(bytes, Some(peer)).await
    }

    /// Like [`send_to`](Self::send_to), for a connected socket, and the same when it is dropped.
    pub async fn send(&self, bytes: &[u8]) -> io::Result<()> {
        self.transmit(bytes, None).await
    }

    /// Sets whether the socket may send to a broadcast address.
    pub fn set_broadcast(&self, allowed: bool) -> io::Result<()> {
        self.socket.set_broadcast(allowed)
    }

    /// The address that the socket is bound to, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }

    async fn transmit(&self, bytes: &[u8], peer: Option<SocketAddr>) -> io::Result<()> {
        budget::spend().await;
        let mut queued = self.queued.lock().await;
        if let Some(abandoned) = &*queued {
            _ = abandoned.take().await;
            *queued = None;
        }
        let tried = match peer {
            Some(peer) => self.socket.try_send_to(bytes, peer),
            None => self.socket.try_send(bytes),
        };
        if !matches!(&tried, Err(error) if error.kind() == io::ErrorKind::WouldBlock) {
            return tried;
        }
        let answer = request::start(|_, done| {
            let done = |event_loop: &Loop, _: &_, result| done(event_loop, result);
            match peer {
                Some(peer) => self.socket.send_to(bytes.to_vec(), peer, done),
                None => self.socket.send(bytes.to_vec(), done),
            }
        })?;
        let result = queued.insert(answer).take().await;
        *queued = None;
        result?
    }
}
