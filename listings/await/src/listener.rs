//! Accepting connections.

use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use crate::mailbox::Mailbox;
use crate::{TcpStream, budget, runtime};

/// A listening TCP socket. Dropping it closes it.
#[derive(Debug)]
pub struct TcpListener {
    socket: safe_uv::TcpListener,
    waiting: Rc<Mailbox<()>>,
}

impl TcpListener {
    /// Listens on `address`.
    pub fn bind(address: SocketAddr) -> io::Result<Self> {
        let (outbox, waiting) = Mailbox::pair();
        let event_loop = &runtime::current_or_error()?.event_loop;
        let socket =
            safe_uv::TcpListener::bind(event_loop, address, move |_, _| outbox.deliver(()))?;
        Ok(Self { socket, waiting })
    }

    /// Waits for a connection. Dropping the future loses none.
    // ANCHOR: accept
    pub async fn accept(&mut self) -> io::Result<TcpStream> {
        budget::spend().await;
        if !self.socket.is_closed() {
            self.waiting.take().await;
        }
        self.socket.accept().map(TcpStream::new)
    }
    // ANCHOR_END: accept

    /// The address that the socket is bound to, with the port that the system chose for port 0.
    pub fn local_addr(&self) -> io::Result<SocketAddr> {
        self.socket.local_addr()
    }
}
