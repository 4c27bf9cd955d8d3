//! Accepting connections.

use std::cell::Cell;
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use crate::TcpStream;
use crate::runtime::budget;
use crate::runtime::executor;
use crate::runtime::mailbox::Mailbox;

/// A listening TCP socket. Dropping it closes it.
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
        Self::listen(address, false)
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
        Self::listen(address, true)
    }

    fn listen(address: SocketAddr, shared: bool) -> io::Result<Self> {
        let (outbox, arrival) = Mailbox::pair();
        let waiting = Rc::new(Cell::new(0));
        let count = Rc::clone(&waiting);
        let event_loop = &executor::current_or_error()?.event_loop;
        let bind = match shared {
            true => safe_uv::TcpListener::bind_reuse_port,
            false => safe_uv::TcpListener::bind,
        };
        let socket = bind(event_loop, address, move |_: &_, _: &_| {
            count.set(count.get() + 1);
            outbox.deliver(());
        })?;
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
