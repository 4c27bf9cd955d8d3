//! TLS on an `await-uv` TCP stream, for either end of a connection.

#![forbid(unsafe_code)]

mod config;
mod explain;

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Write};
use std::time::Duration;

use await_uv::{TcpStream, timeout};
use rustls::Connection;

pub use config::{client_config, server_config};
pub use explain::explain;

/// An encrypted connection. To the peer, one that is dropped without a
/// [`shutdown`](Self::shutdown) has been cut short.
pub struct TlsStream {
    tcp: TcpStream,
    tls: Connection,
    /// The part of the last read from `tcp` that rustls has not yet taken.
    unread: VecDeque<u8>,
}

impl TlsStream {
    /// Agrees on keys with the peer, within `limit`. Dropping the future closes the socket.
    // ANCHOR: handshake
    pub async fn handshake(tcp: TcpStream, tls: Connection, limit: Duration) -> io::Result<Self> {
        tcp.set_nodelay(true)?;
        let unread = VecDeque::new();
        let mut stream = Self { tcp, tls, unread };
        let exchange = async {
            while stream.tls.is_handshaking() {
                stream.send().await?;
                stream.receive().await?;
            }
            stream.send().await
        };
        timeout(limit, exchange).await??;
        Ok(stream)
    }
    // ANCHOR_END: handshake

    /// Waits for some bytes, and counts them. 0 means that the peer has finished, or that
    /// `buffer` is empty. A stream that was cut short fails. Dropping the future loses no bytes.
    // ANCHOR: read_write
    pub async fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match self.tls.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => self.receive().await?,
                result => return result,
            }
        }
    }

    /// Waits until the kernel has all of `bytes`. If you drop the future, drop the stream too.
    pub async fn write(&mut self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            let taken = self.tls.writer().write(bytes)?;
            bytes = &bytes[taken..];
            self.send().await?;
        }
        Ok(())
    }
    // ANCHOR_END: read_write

    /// Tells the peer that no more will come. If you drop the future, drop the stream too.
    // ANCHOR: shutdown
    pub async fn shutdown(&mut self) -> io::Result<()> {
        self.tls.send_close_notify();
        self.send().await?;
        self.tcp.shutdown().await
    }
    // ANCHOR_END: shutdown

    // ANCHOR: carry
    async fn send(&mut self) -> io::Result<()> {
        let mut records = Vec::new();
        while self.tls.wants_write() {
            self.tls.write_tls(&mut records)?;
        }
        self.tcp.write(&records).await
    }

    async fn receive(&mut self) -> io::Result<()> {
        if self.unread.is_empty() {
            let chunk = self.tcp.read().await?;
            self.unread.extend(chunk.as_deref().unwrap_or_default());
        }
        if self.tls.read_tls(&mut self.unread)? == 0 {
            let cause = "the connection was cut short";
            return Err(io::Error::new(ErrorKind::UnexpectedEof, cause));
        }
        if let Err(error) = self.tls.process_new_packets() {
            // rustls has prepared an alert, which tells the peer why.
            let _ = self.send().await;
            return Err(io::Error::new(ErrorKind::InvalidData, error));
        }
        Ok(())
    }
    // ANCHOR_END: carry
}
