//! Accepting connections.

use std::cell::Cell;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use safe_uv::Loop;

use crate::runtime::budget;
use crate::runtime::mailbox::Mailbox;
use crate::{TcpStream, with_loop};

type OnConnection = Box<dyn FnMut(&Loop, &safe_uv::TcpListener)>;

/// A listening TCP socket. Dropping it closes it.
///
/// ```
/// await_uv::block_on(async {
///     let mut listener = await_uv::TcpListener::bind(([127, 0, 0, 1], 0).into())?;
///     let client = std::net::TcpStream::connect(listener.local_addr()?)?;
///     assert_eq!(listener.accept().await?.peer_addr()?, client.local_addr()?);
///     std::io::Result::Ok(())
/// })??;
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct TcpListener {
    socket: safe_uv::TcpListener,
    /// How many connections libuv holds. On Windows there can be several.
    waiting: Rc<Cell<usize>>,
    arrival: Rc<Mailbox<()>>,
}

impl TcpListener {
    /// Listens on `address`.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        Self::listen(|event_loop, callback| {
            safe_uv::TcpListener::bind(event_loop, address, callback)
        })
    }

    /// Listens on an `address` that other listeners may share, each with its part of the
    /// connections. It is `Unsupported` off Linux, as [`safe_uv::TcpListener::bind_reuse_port`] is.
    ///
    /// ```
    /// use await_uv::{TcpListener, block_on};
    ///
    /// block_on(async {
    ///     if cfg!(target_os = "linux") {
    ///         let first = TcpListener::bind_reuse_port(([127, 0, 0, 1], 0).into())?;
    ///         let second = TcpListener::bind_reuse_port(first.local_addr()?)?;
    ///         assert_eq!(first.local_addr()?, second.local_addr()?);
    ///     }
    ///     std::io::Result::Ok(())
    /// })??;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn bind_reuse_port(address: SocketAddr) -> io::Result<Self> {
        Self::listen(|event_loop, callback| {
            safe_uv::TcpListener::bind_reuse_port(event_loop, address, callback)
        })
    }

    /// Takes over a listener that you have inherited or set up yourself, and makes it non-blocking.
    /// On Unix, clones of one listener can serve a loop on each thread:
    ///
    /// ```
    /// use await_uv::{TcpListener, block_on};
    ///
    /// fn serve_on_threads(listener: &std::net::TcpListener) -> std::io::Result<()> {
    ///     for _ in 0..std::thread::available_parallelism()?.get() {
    ///         let clone = listener.try_clone()?;
    ///         std::thread::spawn(|| block_on(greet(clone)));
    ///     }
    ///     Ok(())
    /// }
    ///
    /// async fn greet(listener: std::net::TcpListener) -> std::io::Result<()> {
    ///     let mut listener = TcpListener::from_std(listener)?;
    ///     loop {
    ///         let mut client = listener.accept().await?;
    ///         await_uv::spawn(async move { client.write(b"hello").await });
    ///     }
    /// }
    /// ```
    pub fn from_std(listener: std::net::TcpListener) -> io::Result<Self> {
        Self::listen(|event_loop, callback| {
            safe_uv::TcpListener::from_std(event_loop, listener, callback)
        })
    }

    fn listen(
        make: impl FnOnce(&Loop, OnConnection) -> io::Result<safe_uv::TcpListener>,
    ) -> io::Result<Self> {
        let (outbox, arrival) = Mailbox::pair();
        let waiting = Rc::new(Cell::new(0));
        let count = Rc::clone(&waiting);
        let callback: OnConnection = Box::new(move |_, _| {
            count.set(count.get() + 1);
            outbox.deliver(());
        });
        let socket = with_loop(|event_loop| make(event_loop, callback))?;
        Ok(Self {
            socket,
            waiting,
            arrival,
        })
    }

    /// Waits for a connection. Dropping the future loses none.
    pub async fn accept(&mut self) -> io::Result<TcpStream> {
        budget::spend().await;
        while self.waiting.get() == 0 {
            self.arrival.take().await?;
        }
        self.waiting.set(self.waiting.get() - 1);
        self.socket.accept().map(TcpStream::new)
    }

    /// The address that the socket is bound to, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}

/// It lends a duplicate, which the first call makes and which closes with the socket.
#[cfg(unix)]
impl std::os::fd::AsFd for TcpListener {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.socket.as_fd()
    }
}
