//! A socket whose reads may be dropped.

// ANCHOR: connect
use std::io;
use std::net::SocketAddr;
use std::rc::Rc;

use safe_uv::TcpStream;

use crate::{Mailbox, current};

pub struct Connection {
    stream: TcpStream,
    inbox: Rc<Mailbox<io::Result<Vec<u8>>>>,
}

impl Connection {
    pub async fn connect(address: SocketAddr) -> io::Result<Self> {
        let mailbox = Mailbox::new();
        let same_mailbox = Rc::clone(&mailbox);
        let stream = TcpStream::connect(&current().event_loop, address, move |_, _, result| {
            same_mailbox.put(result)
        })?;
        mailbox.take().await?;
        let inbox = Mailbox::new();
        Ok(Self { stream, inbox })
    }
}
// ANCHOR_END: connect

// ANCHOR: read
impl Connection {
    /// The next bytes, or none at the end of the stream.
    pub async fn read(&mut self) -> io::Result<Vec<u8>> {
        if self.inbox.value.borrow().is_none() {
            let inbox = Rc::clone(&self.inbox);
            self.stream.start_reading(move |_, stream, bytes| {
                stream.stop_reading();
                inbox.put(bytes.cloned());
            })?;
        }
        self.inbox.take().await
    }
}
// ANCHOR_END: read
