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
    pub(super) socket: safe_uv::UdpSocket,
    inbox: Answer<(Vec<u8>, SocketAddr)>,
    /// A mailbox has room for one waker, so those who have to wait take turns.
    turn: Mutex<()>,
    /// The one send that libuv may hold.
    queued: Mutex<Option<Answer<()>>>,
}

impl UdpSocket {
    /// Makes a socket that is bound to `address`.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        with_loop(|event_loop| safe_uv::UdpSocket::bind(event_loop, address)).and_then(Self::new)
    }

    /// Like [`bind`](Self::bind), but shares `address` with other sockets that were made this way.
    /// Each gets every multicast datagram, but only one gets a datagram that is not for a group.
    pub fn bind_reuse_address(address: SocketAddr) -> io::Result<Self> {
        with_loop(|event_loop| safe_uv::UdpSocket::bind_reuse_address(event_loop, address))
            .and_then(Self::new)
    }

    /// Takes over a socket, connected or not, and makes it non-blocking.
    pub fn from_std(socket: std::net::UdpSocket) -> io::Result<Self> {
        with_loop(|event_loop| safe_uv::UdpSocket::from_std(event_loop, socket)).and_then(Self::new)
    }

    fn new(socket: safe_uv::UdpSocket) -> io::Result<Self> {
        let (outbox, inbox) = Mailbox::pair();
        socket.start_receiving(move |_, socket, datagram| {
            outbox.deliver(datagram.map(|(bytes, sender)| (bytes.to_vec(), sender)));
            if outbox.0.is_full() {
                socket.stop_receiving();
            }
        })?;
        // The loop watches the socket only from the first wait on.
        #[cfg(unix)]
        socket.stop_receiving();
        Ok(Self {
            socket,
            inbox,
            turn: Mutex::new(()),
            queued: Mutex::new(None),
        })
    }

    /// Chooses the only peer, once. From then on, use [`send`](Self::send) and not `send_to`.
    ///
    /// On Unix, if nothing listens there, a later send or receive fails with `ConnectionRefused`.
    pub fn connect(&self, peer: SocketAddr) -> io::Result<()> {
        self.socket.connect(peer)
    }

    /// Waits for a whole datagram, and says who sent it. The socket still works after an error.
    ///
    /// Dropping the future loses nothing: the next call gets what this one would have.
    pub async fn recv_from(&self) -> io::Result<(Vec<u8>, SocketAddr)> {
        budget::spend().await;
        #[cfg(unix)]
        if !self.inbox.is_full() {
            let tried = self.socket.try_recv_from();
            if !would_block(&tried) {
                return tried;
            }
        }
        let _turn = self.turn.lock().await;
        if !self.inbox.is_full() {
            self.socket.resume_receiving()?;
        }
        self.inbox.take().await?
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
        // This cannot overtake a queued send, since libuv refuses it then.
        let tried = match peer {
            Some(peer) => self.socket.try_send_to(bytes, peer),
            None => self.socket.try_send(bytes),
        };
        if !would_block(&tried) {
            return tried;
        }
        let mut queued = self.queued.lock().await;
        if let Some(abandoned) = &*queued {
            _ = abandoned.take().await;
            *queued = None;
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

fn would_block<T>(result: &io::Result<T>) -> bool {
    matches!(result, Err(error) if error.kind() == io::ErrorKind::WouldBlock)
}

/// It lends a duplicate, which the first call makes and which closes with the socket.
#[cfg(unix)]
impl std::os::fd::AsFd for UdpSocket {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
