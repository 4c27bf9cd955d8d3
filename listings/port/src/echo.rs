//! The listener and its connections, on any loop.

use std::io;
use std::net::SocketAddr;
use std::ops::Deref;
use std::rc::Rc;
use std::time::Duration;

use safe_uv::{Loop, TcpListener, TcpStream};

use crate::stats::Stats;

const KEEPALIVE: Duration = Duration::from_secs(60);

/// Dropping the listener leaves its connections open. Dropping the loop closes them.
pub fn listen(
    event_loop: &Loop,
    address: SocketAddr,
    stats: impl Deref<Target = Stats> + Clone + 'static,
) -> io::Result<TcpListener> {
    TcpListener::bind(event_loop, address, move |_, listener| {
        // A connection that cannot be set up is dropped, which closes it.
        let accepted = listener.accept();
        if accepted.and_then(|it| serve(it, stats.clone())).is_ok() {
            stats.clients.set(stats.clients.get() + 1);
        }
    })
}

// ANCHOR: serve
fn serve(client: TcpStream, stats: impl Deref<Target = Stats> + 'static) -> io::Result<()> {
    client.set_nodelay(true)?;
    client.set_keepalive(Some(KEEPALIVE))?;
    // The callback owns its own stream, which therefore stays open until `close`.
    let client = Rc::new(client);
    Rc::clone(&client).start_reading(move |_, _, bytes| match bytes {
        Ok(bytes) if !bytes.is_empty() => {
            stats.bytes.set(stats.bytes.get() + bytes.len() as u64);
            send_back(&client, bytes).unwrap_or_else(|_| client.close());
        }
        // We read only while no write is queued, so closing at the end loses no reply.
        _ => client.close(),
    })
}

/// Writes what the socket takes. If bytes are left, queues a copy and stops reading.
fn send_back(client: &TcpStream, bytes: &[u8]) -> io::Result<()> {
    let rest = &bytes[client.try_write(bytes)?..];
    if rest.is_empty() {
        return Ok(());
    }
    client.stop_reading();
    client.write(rest.to_vec(), |_, client, result| {
        if result.and_then(|()| client.resume_reading()).is_err() {
            client.close();
        }
    })
}
// ANCHOR_END: serve
